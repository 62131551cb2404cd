-- In a definer function current_user is the owner, so the caller is the role that was set, or the login.
CREATE OR REPLACE FUNCTION may_serve_inbox(app text) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
DECLARE
    caller name := coalesce(nullif(current_setting('role'), 'none'), session_user);
BEGIN
    IF pg_has_role(caller, current_user, 'USAGE') OR pg_has_role(caller, 'tidings_api', 'USAGE')
       OR pg_has_role(caller, 'tidings_admin', 'USAGE') OR pg_has_role(caller, 'tidings_reader', 'USAGE') THEN
        RETURN true;
    END IF;
    RETURN has_inbox_grant(caller, app);
END
$$;

CREATE OR REPLACE FUNCTION has_inbox_grant(caller name, app text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT EXISTS (SELECT FROM inbox_server s WHERE s.app = $2 AND pg_has_role($1, to_regrole(quote_ident(s.role))::oid, 'USAGE'))
$$;

-- The recipient's own id. Null for someone of whom the hub has not heard yet, whose inbox is empty.
CREATE OR REPLACE FUNCTION inbox_owner(app text, recipient text) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    home text;
BEGIN
    IF NOT may_serve_inbox(app) THEN
        PERFORM refuse('forbidden', format('this role may not serve the inboxes of app "%s"', left(app, 100)),
                       'An administrator allows it with tidings.grant_inbox(app, role).');
    END IF;
    home := (require_app(app)).directory;
    RETURN (SELECT r.id FROM recipient r WHERE r.external_id = recipient AND r.directory = home);
END
$$;

-- As inbox_owner, for a change. Being a reader of every app gives no right to change any.
CREATE OR REPLACE FUNCTION inbox_owner_to_change(app text, recipient text) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    caller name := coalesce(nullif(current_setting('role'), 'none'), session_user);
BEGIN
    IF NOT (pg_has_role(caller, current_user, 'USAGE') OR pg_has_role(caller, 'tidings_api', 'USAGE')
            OR pg_has_role(caller, 'tidings_admin', 'USAGE') OR has_inbox_grant(caller, app)) THEN
        PERFORM refuse('forbidden', format('this role may not change the inboxes of app "%s"', left(app, 100)),
                       'An administrator allows it with tidings.grant_inbox(app, role).');
    END IF;
    RETURN inbox_owner(app, recipient);
END
$$;

CREATE OR REPLACE FUNCTION tidings.grant_inbox(app text, role text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    PERFORM require_app(app);
    IF to_regrole(quote_ident(role)) IS NULL THEN
        PERFORM refuse('not_found', format('there is no role "%s"', role),
                       format('CREATE ROLE %I LOGIN IN ROLE tidings_inbox', coalesce(role, 'name')));
    END IF;
    INSERT INTO inbox_server (app, role) VALUES (app, role) ON CONFLICT DO NOTHING;
END
$$;
COMMENT ON FUNCTION tidings.grant_inbox IS
    'Lets a database role, and its members, read and mark an app''s inboxes. The role must also be in tidings_inbox.';

CREATE OR REPLACE FUNCTION tidings.revoke_inbox(app text, role text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    DELETE FROM inbox_server s WHERE s.app = app AND s.role = role;
    IF NOT FOUND THEN
        PERFORM refuse('not_found', format('role "%s" does not serve the inboxes of app "%s"', role, app));
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.revoke_inbox IS 'Takes back what grant_inbox gave.';
GRANT EXECUTE ON FUNCTION tidings.grant_inbox, tidings.revoke_inbox TO tidings_admin, tidings_api;
