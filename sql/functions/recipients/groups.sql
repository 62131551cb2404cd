CREATE OR REPLACE FUNCTION tidings.set_group(app text, "group" text, description text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    PERFORM require_app(app);
    INSERT INTO recipient_group (app, name, description) VALUES (app, "group", description)
    ON CONFLICT ON CONSTRAINT recipient_group_pkey DO UPDATE SET description = excluded.description;
END
$$;
COMMENT ON FUNCTION tidings.set_group IS 'Creates a group, or changes its description.';
GRANT EXECUTE ON FUNCTION tidings.set_group TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.add_member(app text, "group" text, recipient text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    recipient_id bigint := ensure_recipient(app, recipient);
BEGIN
    INSERT INTO recipient_group (app, name) VALUES (app, "group") ON CONFLICT DO NOTHING;
    INSERT INTO member (recipient_id, app, group_name) VALUES (recipient_id, app, "group") ON CONFLICT DO NOTHING;
END
$$;
COMMENT ON FUNCTION tidings.add_member IS 'Puts a recipient in a group. Creates either if new.';
GRANT EXECUTE ON FUNCTION tidings.add_member TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.remove_member(app text, "group" text, recipient text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    recipient_id bigint := require_recipient(app, recipient);
BEGIN
    DELETE FROM member m WHERE m.recipient_id = recipient_id AND m.app = app AND m.group_name = "group";
    IF NOT FOUND THEN
        PERFORM refuse('not_found', format('"%s" is not in group "%s"', recipient, "group"));
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.remove_member IS 'Takes a recipient out of a group.';
GRANT EXECUTE ON FUNCTION tidings.remove_member TO tidings_admin, tidings_api;
