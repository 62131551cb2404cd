-- The call only records the deletion. From its commit, the checks in refusals.sql stop what is theirs, and the tick
-- removes it: see rounds.sql.
CREATE OR REPLACE FUNCTION request_deletion(app text, tenant text) RETURNS bigint
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    id bigint := (SELECT min(d.id) FROM deletion d WHERE d.app = app AND same_tenant(d.tenant, tenant));
    home text;
BEGIN
    IF id IS NOT NULL THEN
        RETURN id;
    END IF;
    home := (require_app(app)).directory;
    PERFORM check_hooks_can_go(app), check_tables_can_go(app) WHERE tenant IS NULL;
    PERFORM check_providers_can_lose(app, tenant);
    -- Not the hub's own types, since the tick sends those for many apps at once.
    UPDATE event_type t SET is_being_deleted = true WHERE tenant IS NULL AND t.app = app AND NOT t.is_system;
    INSERT INTO deletion AS d (app, tenant, directory, requested_by, requested_at)
    VALUES (app, tenant, CASE WHEN tenant IS NULL THEN home END, actor(), clock()) RETURNING d.id INTO id;
    PERFORM add_follow_up('deletion', jsonb_build_object('deletion', id), at_commit => false),
            audit('deletion.requested', app, tenant);
    RETURN id;
END
$$;

CREATE OR REPLACE FUNCTION tidings.delete_tenant(app text, tenant text) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT check_tenant(coalesce(tenant, ''));
    SELECT request_deletion(app, tenant);
$$;
COMMENT ON FUNCTION tidings.delete_tenant IS
    'Stops all that a tenant has not sent, and has the workers remove what is its own. It need not have been declared. '
    'Returns the id of the deletion. Until that has finished, its events and settings are refused.';

CREATE OR REPLACE FUNCTION tidings.delete_app(app text) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT request_deletion(app, NULL) $$;
COMMENT ON FUNCTION tidings.delete_app IS
    'As delete_tenant, for a whole app with its configuration. Its recipients go too, unless another app shares them.';
GRANT EXECUTE ON FUNCTION tidings.delete_tenant, tidings.delete_app TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.deletions(
    app text DEFAULT NULL, tenant text DEFAULT NULL, before bigint DEFAULT NULL, max integer DEFAULT 100
) RETURNS TABLE (id bigint, app text, tenant text, status text, removed bigint, problem text, requested_by text,
                 requested_at timestamptz, finished_at timestamptz)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_page_size(max);
    SELECT * FROM (
        SELECT d.id, d.app, d.tenant, 'deleting', d.removed,
               coalesce((SELECT f.problem FROM follow_up f
                         WHERE f.kind = 'deletion' AND f.detail -> 'deletion' = to_jsonb(d.id)),
                        CASE WHEN d.is_stalled THEN 'another transaction holds some of its rows' END),
               d.requested_by, d.requested_at, NULL::timestamptz
        FROM deletion d
        UNION ALL
        SELECT p.id, p.app, p.tenant, 'deleted', p.removed, NULL, p.requested_by, p.requested_at, p.finished_at
        FROM past_deletion p) x
    WHERE (deletions.app IS NULL OR x.app = deletions.app) AND (deletions.tenant IS NULL OR x.tenant = deletions.tenant)
      AND (deletions.before IS NULL OR x.id < deletions.before)
    ORDER BY x.id DESC LIMIT deletions.max
$$;
COMMENT ON FUNCTION tidings.deletions IS
    'Deletions of tenants and apps, newest first, with the rows removed so far and whatever holds one up.';
GRANT EXECUTE ON FUNCTION tidings.deletions TO tidings_reader, tidings_admin, tidings_api;
