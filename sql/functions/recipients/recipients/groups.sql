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
    recipient_id bigint := find_or_add_recipient(app, recipient);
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

CREATE OR REPLACE FUNCTION tidings.set_members(app text, "group" text, members text[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    wanted bigint[];
BEGIN
    IF (cardinality(members) <= 10000) IS NOT TRUE THEN
        PERFORM refuse('invalid', 'members must be a list of at most 10,000 ids', 'Load more with "tidings import".');
    END IF;
    PERFORM require_app(app);
    INSERT INTO recipient_group (app, name) VALUES (app, "group") ON CONFLICT DO NOTHING;
    PERFORM FROM recipient_group g WHERE g.app = app AND g.name = "group" FOR NO KEY UPDATE;
    wanted := ARRAY(SELECT find_or_add_recipient(app, id) FROM (SELECT DISTINCT unnest(members) ORDER BY 1) named (id));
    DELETE FROM member m
    WHERE m.app = app AND m.group_name = "group" AND m.recipient_id NOT IN (SELECT unnest(wanted));
    INSERT INTO member (recipient_id, app, group_name) SELECT unnest(wanted), app, "group" ON CONFLICT DO NOTHING;
END
$$;
COMMENT ON FUNCTION tidings.set_members IS
    'Makes these recipients, and no others, the members of a group. Creates what is new.';
GRANT EXECUTE ON FUNCTION tidings.set_members TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION require_recipient_group(app text, name text) RETURNS void
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT refuse_missing(a.name, 'group', require_recipient_group.name) FROM require_app(require_recipient_group.app) a
    WHERE NOT EXISTS (SELECT FROM recipient_group g WHERE g.app = a.name AND g.name = require_recipient_group.name)
$$;

CREATE OR REPLACE FUNCTION tidings.delete_group(app text, "group" text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_recipient_group(app, "group");
    DELETE FROM recipient_group g WHERE g.app = delete_group.app AND g.name = delete_group."group";
$$;
COMMENT ON FUNCTION tidings.delete_group IS 'Deletes a group. Its members stay in the directory.';
GRANT EXECUTE ON FUNCTION tidings.delete_group TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.groups(app text, "group" text DEFAULT NULL)
RETURNS TABLE ("group" text, description text, members bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(app);
    SELECT g.name, g.description, (SELECT count(*) FROM member m WHERE m.app = g.app AND m.group_name = g.name)
    FROM recipient_group g WHERE g.app = groups.app AND (groups."group" IS NULL OR g.name = groups."group")
    ORDER BY g.name;
$$;
COMMENT ON FUNCTION tidings.groups IS 'An app''s groups with their sizes, or the one named.';

CREATE OR REPLACE FUNCTION tidings.members(app text, "group" text, after bigint DEFAULT NULL, max integer DEFAULT 100)
RETURNS TABLE (recipient text, key bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_recipient_group(app, "group");
    SELECT (SELECT r.external_id FROM recipient r WHERE r.id = m.recipient_id), m.recipient_id FROM member m
    WHERE m.app = members.app AND m.group_name = members."group" AND m.recipient_id > coalesce(members.after, 0)
    ORDER BY m.recipient_id LIMIT members.max;
$$;
COMMENT ON FUNCTION tidings.members IS 'A group''s members. For the next page, give the last key as after.';
GRANT EXECUTE ON FUNCTION tidings.groups, tidings.members TO tidings_reader, tidings_admin, tidings_api;
