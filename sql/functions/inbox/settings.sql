CREATE OR REPLACE FUNCTION tidings.set_inbox_rule(
    app text, type text, shared_read boolean DEFAULT false, read_acknowledges boolean DEFAULT false
) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    PERFORM require_event_type(app, type);
    IF shared_read OR read_acknowledges THEN
        INSERT INTO inbox_rule (app, type, shared_read, read_acknowledges)
        VALUES (app, type, shared_read IS TRUE, read_acknowledges IS TRUE)
        ON CONFLICT ON CONSTRAINT inbox_rule_pkey DO UPDATE
            SET shared_read = excluded.shared_read, read_acknowledges = excluded.read_acknowledges;
    ELSE
        DELETE FROM inbox_rule r WHERE r.app = app AND r.type = type;
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.set_inbox_rule IS
    'Says what reading an event type''s inbox entries does. shared_read: one member''s read counts for the whole '
    'group. read_acknowledges: it ends the escalation.';

CREATE OR REPLACE FUNCTION tidings.set_inbox_retention(inbox_retention interval DEFAULT '30 days') RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ UPDATE inbox_retention r SET keep = coalesce(set_inbox_retention.inbox_retention, '30 days') $$;
COMMENT ON FUNCTION tidings.set_inbox_retention IS
    'How long inbox entries are kept, for the whole hub: from 1 to 400 days.';

CREATE OR REPLACE FUNCTION tidings.set_inbox_origins(app text, inbox_origins text[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    -- As browsers write them: lower case, with no final slash and no default port.
    origins text[] := ARRAY(
        SELECT regexp_replace(lower(rtrim(given, '/')), '^(https://.*):443$|^(http://.*):80$', '\1\2')
        FROM unnest(inbox_origins) given);
BEGIN
    PERFORM require_app(app);
    PERFORM refuse('invalid', format('"%s" is not an origin', left(given, 100)),
                   'Give a scheme and a host, with no path or wildcard: https://shop.example.com.')
    FROM unnest(origins) given
    WHERE (given ~ '^[a-z][a-z0-9+.-]*://([a-z0-9_.-]{1,253}|\[[0-9a-f:]+\])(:[0-9]{1,5})?$') IS NOT TRUE;
    DELETE FROM inbox_origin o WHERE o.app = app AND o.origin <> ALL (origins);
    INSERT INTO inbox_origin (app, origin) SELECT app, unnest(origins) ON CONFLICT DO NOTHING;
END
$$;
COMMENT ON FUNCTION tidings.set_inbox_origins IS
    'Replaces the list of web origins whose pages may call an app''s inbox endpoints.';

GRANT EXECUTE ON FUNCTION tidings.set_inbox_rule, tidings.set_inbox_retention, tidings.set_inbox_origins
    TO tidings_admin, tidings_api;
