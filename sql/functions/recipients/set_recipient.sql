-- The recipient's own id, created if new, and locked so that changes to one recipient take turns.
CREATE OR REPLACE FUNCTION ensure_recipient(app text, recipient text) RETURNS bigint
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    home text := (require_app(app)).directory;
    found_id bigint;
BEGIN
    LOOP
        SELECT r.id INTO found_id FROM recipient r WHERE r.external_id = recipient AND r.directory = home FOR NO KEY UPDATE;
        EXIT WHEN FOUND;
        INSERT INTO recipient AS r (directory, external_id) VALUES (home, recipient)
        ON CONFLICT DO NOTHING RETURNING r.id INTO found_id;
        EXIT WHEN FOUND;
    END LOOP;
    RETURN found_id;
END
$$;

CREATE OR REPLACE FUNCTION require_recipient(app text, recipient text) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    home text := (require_app(app)).directory;
    found_id bigint := (SELECT r.id FROM recipient r WHERE r.external_id = recipient AND r.directory = home);
BEGIN
    IF found_id IS NULL THEN
        PERFORM refuse('not_found', format('app "%s" has no recipient "%s"', app, left(recipient, 200)));
    END IF;
    RETURN found_id;
END
$$;

CREATE OR REPLACE FUNCTION tidings.set_recipient(
    app text, recipient text, locale text DEFAULT NULL, time_zone text DEFAULT NULL, attributes jsonb DEFAULT NULL
) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    recipient_id bigint := ensure_recipient(app, recipient);
BEGIN
    UPDATE recipient r
    SET locale = coalesce(replace(locale, '_', '-'), r.locale),
        time_zone = coalesce(checked_time_zone(time_zone), r.time_zone),
        attributes = coalesce(attributes, r.attributes)
    WHERE r.id = recipient_id;
END
$$;
COMMENT ON FUNCTION tidings.set_recipient IS 'Creates or changes a recipient. What is left out stays as it is.';
GRANT EXECUTE ON FUNCTION tidings.set_recipient TO tidings_admin, tidings_api;
