CREATE OR REPLACE FUNCTION tidings.set_preference(app text, recipient text, category text, channel text, frequency text)
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    class text := (require_category(app, category)).class;
BEGIN
    PERFORM require_one_of('frequency', frequency, '{realtime,daily,weekly,off}');
    IF channel IS NOT NULL THEN
        PERFORM require_channel(channel);
    END IF;
    INSERT INTO preference (recipient_id, app, category, class, channel, frequency)
    VALUES (ensure_recipient(app, recipient), app, category, class, channel, frequency)
    ON CONFLICT ON CONSTRAINT one_preference_a_choice DO UPDATE SET frequency = excluded.frequency;
END
$$;
COMMENT ON FUNCTION tidings.set_preference IS
    'Records how often a recipient wants a category on a channel (null: on every channel): realtime, daily, weekly or off.';
GRANT EXECUTE ON FUNCTION tidings.set_preference TO tidings_admin, tidings_api;
