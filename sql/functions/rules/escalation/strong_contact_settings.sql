CREATE OR REPLACE FUNCTION tidings.set_critical_channel(app text, critical_channel text DEFAULT 'sms') RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(set_critical_channel.app),
           require_one_of('strong channel', set_critical_channel.critical_channel,
                          ARRAY(SELECT c.name FROM channel c WHERE c.intensity >= 3 ORDER BY c.intensity, 1));
    DELETE FROM critical_channel s
    WHERE s.app = set_critical_channel.app AND set_critical_channel.critical_channel = 'sms';
    INSERT INTO critical_channel (app, channel) SELECT set_critical_channel.app, set_critical_channel.critical_channel
                                                WHERE set_critical_channel.critical_channel <> 'sms'
    ON CONFLICT (app) DO UPDATE SET channel = excluded.channel;
$$;
COMMENT ON FUNCTION tidings.set_critical_channel IS
    'Sets the channel on which an app''s critical events make their strong contact.';
GRANT EXECUTE ON FUNCTION tidings.set_critical_channel TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.set_voice_calls(voice_calls boolean DEFAULT false) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ UPDATE voice_switch SET enabled = set_voice_calls.voice_calls $$;
COMMENT ON FUNCTION tidings.set_voice_calls IS
    'The operator''s switch: whether critical events may call those who have agreed to it.';
GRANT EXECUTE ON FUNCTION tidings.set_voice_calls TO tidings_admin, tidings_api;
