-- Every open transaction but this one. Any role may see these columns, except started_at. As in pg_blocking_pids,
-- a prepared transaction has the pid 0.
CREATE OR REPLACE FUNCTION open_transactions()
RETURNS TABLE (pid integer, virtual_id text, name text, role text, started_at timestamptz, remedy text,
               holds_vacuum_back boolean)
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT a.pid, l.virtualtransaction, 'pid ' || a.pid, a.usename::text, a.xact_start,
           format('Let it finish, or end it with SELECT pg_terminate_backend(%s). '
                  'idle_in_transaction_session_timeout ends forgotten ones.', a.pid),
           (a.backend_xid IS NOT NULL OR a.backend_xmin IS NOT NULL AND a.datname = current_database())
           AND a.pid NOT IN (SELECT v.pid FROM pg_stat_progress_vacuum v)
    FROM pg_stat_activity a
    JOIN pg_locks l ON l.pid = a.pid AND l.virtualxid = l.virtualtransaction
    WHERE a.usesysid IS NOT NULL AND a.pid <> pg_backend_pid()
      -- A listener that is reading notices shows a transaction as old as its last statement.
      AND a.state IS DISTINCT FROM 'idle'
    UNION ALL
    SELECT 0, l.virtualtransaction, 'prepared ' || p.transaction, p.owner, p.prepared,
           format('In database %s, run COMMIT PREPARED or ROLLBACK PREPARED %L.', p.database, p.gid), true
    FROM pg_prepared_xacts p JOIN pg_locks l ON l.transactionid = p.transaction AND l.pid IS NULL
$$;

CREATE OR REPLACE FUNCTION tick_92_note_transactions(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF is_due('note transactions', '30 seconds', at) THEN
        WITH open AS MATERIALIZED (SELECT t.pid, t.virtual_id FROM open_transactions() t),
        ended AS (DELETE FROM seen_transaction s WHERE (s.pid, s.virtual_id) NOT IN (TABLE open))
        INSERT INTO seen_transaction (pid, virtual_id, seen_at) SELECT o.pid, o.virtual_id, at FROM open o
        ON CONFLICT DO NOTHING;
    END IF;
    RETURN false;
END
$$;

CREATE OR REPLACE FUNCTION transaction_ages(at timestamptz) RETURNS TABLE (virtual_id text, age interval)
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT t.virtual_id, greatest(statement_timestamp() - t.started_at, at - s.seen_at)
    FROM open_transactions() t LEFT JOIN seen_transaction s USING (pid, virtual_id)
$$;

CREATE OR REPLACE FUNCTION health_70_old_transactions(at timestamptz) RETURNS SETOF finding
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT 'degraded'::health_status, 'old_transaction', t.name,
           format('A transaction of role %s has been open for at least %s. Until it ends, vacuum cannot clean the '
                  'queues, and they grow slower.', t.role, in_words(old.age)), t.remedy
    FROM transaction_ages(at) old JOIN open_transactions() t USING (virtual_id)
    WHERE old.age >= '2 minutes' AND t.holds_vacuum_back ORDER BY old.age DESC LIMIT 3
$$;
