-- A row that we can see although its transaction is still open can only be our own.
CREATE OR REPLACE FUNCTION tidings.own_changes(after bigint) RETURNS TABLE (action text, app text, subject text)
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT a.action, a.app, a.subject
    FROM audit a
    WHERE a.id > after
      AND pg_xact_status((pg_current_xact_id_if_assigned()::text::bigint - age(a.xmin))::text::xid8) = 'in progress'
    ORDER BY a.id
$$;
COMMENT ON FUNCTION tidings.own_changes IS
    'What this transaction has changed: its rows in the audit trail past the given id.';
GRANT EXECUTE ON FUNCTION tidings.own_changes TO tidings_admin;
