CREATE OR REPLACE FUNCTION for_ever() RETURNS interval
LANGUAGE sql IMMUTABLE
AS $$ SELECT interval '1000 years' $$;

CREATE OR REPLACE FUNCTION throttle_period(throttle text) RETURNS interval
LANGUAGE plpgsql STABLE STRICT SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF throttle IN ('always', 'once') THEN
        RETURN CASE throttle WHEN 'once' THEN for_ever() ELSE interval '0' END;
    ELSIF throttle !~ '[[:alpha:]]|:.*:' THEN  -- PostgreSQL would take a bare 30 for seconds
        RAISE invalid_datetime_format;
    END IF;
    RETURN throttle::interval::duration;
EXCEPTION WHEN data_exception OR check_violation THEN
    PERFORM refuse('invalid', format('"%s" is not a throttle', left(throttle, 100)),
                   'Give once, always, or a window of up to 10 years with its unit, such as 30m.');
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION throttle_text(period interval) RETURNS text
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp SET intervalstyle = 'iso_8601'
AS $$ SELECT CASE period WHEN '0' THEN 'always' WHEN for_ever() THEN 'once' ELSE period::text END $$;

CREATE OR REPLACE FUNCTION save_throttle(app text, category text, type text, period interval) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    DELETE FROM throttle t WHERE save_throttle.period IS NULL AND t.app = save_throttle.app
                             AND (t.category = save_throttle.category OR t.type = save_throttle.type);
    INSERT INTO throttle (app, category, type, period)
    SELECT save_throttle.app, save_throttle.category, save_throttle.type, save_throttle.period
    WHERE save_throttle.period IS NOT NULL
    ON CONFLICT ON CONSTRAINT one_throttle_a_subject DO UPDATE SET period = excluded.period;
$$;

CREATE OR REPLACE FUNCTION tidings.set_throttle(app text, category text, throttle text DEFAULT 'always') RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_category(app, category);
    SELECT save_throttle(app, category, NULL, nullif(throttle_period(throttle), '0'));
$$;
COMMENT ON FUNCTION tidings.set_throttle IS
    'Sets how often one key may reach one recipient in a category: once, always, or once in a window such as 30m. '
    'The key is dedup_key, or else the type and data.';

CREATE OR REPLACE FUNCTION tidings.set_type_throttle(app text, type text, throttle text DEFAULT NULL) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_event_type(app, type);
    SELECT save_throttle(app, NULL, type, throttle_period(throttle));
$$;
COMMENT ON FUNCTION tidings.set_type_throttle IS 'Gives an event type a throttle of its own. Null: its category''s.';

CREATE OR REPLACE FUNCTION tidings.set_recipient_throttle(app text, recipient text, category text,
                                                          throttle text DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    who bigint := require_recipient(app, recipient);
    class text := (require_category(app, category)).class;
    wanted interval := throttle_period(throttle);
    shortest interval := (SELECT t.period FROM throttle t WHERE t.app = app AND t.category = category);
BEGIN
    IF wanted < shortest THEN
        PERFORM refuse('invalid', format('the throttle of category "%s" is %s, and a recipient can only lengthen it',
                                         category, CASE shortest WHEN for_ever() THEN 'once' ELSE shortest::text END));
    ELSIF coalesce(wanted, '0') = '0' THEN
        DELETE FROM recipient_throttle t WHERE t.recipient_id = who AND t.app = app AND t.category = category;
    ELSIF class = 'transactional' THEN
        PERFORM refuse('invalid',
                       format('category "%s" is transactional, so a recipient cannot throttle it', category));
    ELSE
        INSERT INTO recipient_throttle (recipient_id, app, category, period) VALUES (who, app, category, wanted)
        ON CONFLICT ON CONSTRAINT recipient_throttle_pkey DO UPDATE SET period = excluded.period;
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.set_recipient_throttle IS
    'Lengthens a category''s throttle for one recipient, except for critical events. Null: the category''s again.';

GRANT EXECUTE ON FUNCTION tidings.set_throttle, tidings.set_type_throttle, tidings.set_recipient_throttle
    TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.throttles(app text, recipient text DEFAULT NULL)
RETURNS TABLE (category text, type text, throttle text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(app);
    SELECT require_recipient(app, recipient) WHERE recipient IS NOT NULL;
    SELECT t.category, t.type, throttle_text(t.period)
    FROM throttle t WHERE t.app = throttles.app AND throttles.recipient IS NULL
    UNION ALL
    SELECT t.category, NULL, throttle_text(t.period) FROM recipient_throttle t
    WHERE throttles.recipient IS NOT NULL AND t.app = throttles.app AND t.recipient_id = (
        SELECT require_recipient(throttles.app, throttles.recipient) WHERE throttles.recipient IS NOT NULL)
    ORDER BY 1, 2;
$$;
COMMENT ON FUNCTION tidings.throttles IS
    'The throttles of an app''s categories and event types, or those that one recipient chose.';
GRANT EXECUTE ON FUNCTION tidings.throttles TO tidings_reader, tidings_admin, tidings_api;
