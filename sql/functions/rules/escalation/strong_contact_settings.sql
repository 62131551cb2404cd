CREATE OR REPLACE FUNCTION tidings.set_critical_channel(app text, critical_channel text DEFAULT 'sms') RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app($1),
           require_one_of('strong channel', $2, ARRAY(SELECT c.name FROM channel c WHERE c.intensity >= 3 ORDER BY c.intensity, 1));
    DELETE FROM critical_channel s WHERE s.app = $1 AND $2 = 'sms';
    INSERT INTO critical_channel (app, channel) SELECT $1, $2 WHERE $2 <> 'sms'
    ON CONFLICT (app) DO UPDATE SET channel = excluded.channel;
$$;
COMMENT ON FUNCTION tidings.set_critical_channel IS 'Sets the channel on which an app''s critical events make their strong contact.';
GRANT EXECUTE ON FUNCTION tidings.set_critical_channel TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.set_voice_calls(voice_calls boolean DEFAULT false) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ UPDATE voice_switch SET enabled = $1 $$;
COMMENT ON FUNCTION tidings.set_voice_calls IS 'The operator''s switch: whether critical events may call those who have agreed to it.';
GRANT EXECUTE ON FUNCTION tidings.set_voice_calls TO tidings_admin, tidings_api;
