CREATE OR REPLACE FUNCTION health_05_writable(at timestamptz) RETURNS SETOF finding
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT 'out_of_service'::health_status, 'read_only', NULL, 'The database is read-only, so it cannot accept events.',
           'Point TIDINGS_DATABASE_URL at the primary. A managed database can also turn read-only when its '
           'disk is full.'
    WHERE pg_is_in_recovery()
       -- A dashboard's login is often read-only by itself, which says nothing of the hub.
       OR current_setting('default_transaction_read_only') = 'on'
          AND (pg_has_role(session_user, 'tidings_api', 'USAGE')
               OR (SELECT s.source IN ('configuration file', 'database') FROM pg_settings s
                   WHERE s.name = 'default_transaction_read_only'))
$$;

-- Sessions that keep vacuum from removing this database's dead rows. Any role may see these columns.
CREATE OR REPLACE FUNCTION vacuum_blockers()
RETURNS TABLE (pid integer, virtual_id text, role text, started_at timestamptz)
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT a.pid, l.virtualtransaction, a.usename::text, a.xact_start
    FROM pg_stat_activity a
    JOIN pg_locks l ON l.pid = a.pid AND l.virtualxid = l.virtualtransaction
    WHERE a.usesysid IS NOT NULL AND a.pid <> pg_backend_pid()
      -- A listener that is reading notices shows a transaction as old as its last statement.
      AND a.state IS DISTINCT FROM 'idle'
      AND (a.backend_xid IS NOT NULL OR a.backend_xmin IS NOT NULL AND a.datname = current_database())
      AND a.pid NOT IN (SELECT v.pid FROM pg_stat_progress_vacuum v)
$$;

CREATE OR REPLACE FUNCTION tick_92_note_transactions(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF is_due('note transactions', '30 seconds', at) THEN
        WITH open AS MATERIALIZED (SELECT b.pid, b.virtual_id FROM vacuum_blockers() b),
        ended AS (DELETE FROM seen_transaction s WHERE (s.pid, s.virtual_id) NOT IN (TABLE open))
        INSERT INTO seen_transaction (pid, virtual_id, seen_at) SELECT o.pid, o.virtual_id, at FROM open o
        ON CONFLICT DO NOTHING;
    END IF;
    RETURN false;
END
$$;

CREATE OR REPLACE FUNCTION health_70_old_transactions(at timestamptz) RETURNS SETOF finding
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT 'degraded'::health_status, 'old_transaction', old.name,
           format('A transaction of role %s has been open for at least %s. Until it ends, vacuum cannot clean the '
                  'queues, and they grow slower.', old.role, in_words(old.age)), old.fix
    FROM (SELECT 'pid ' || b.pid, b.role, greatest(statement_timestamp() - b.started_at, at - s.seen_at),
                 format('Let it finish, or end it with SELECT pg_terminate_backend(%s). '
                        'idle_in_transaction_session_timeout ends forgotten ones.', b.pid)
          FROM vacuum_blockers() b LEFT JOIN seen_transaction s USING (pid, virtual_id)
          UNION ALL
          SELECT 'prepared ' || p.transaction, p.owner, statement_timestamp() - p.prepared,
                 format('In database %s, run COMMIT PREPARED or ROLLBACK PREPARED %L.', p.database, p.gid)
          FROM pg_prepared_xacts p) old (name, role, age, fix)
    WHERE old.age >= '2 minutes' ORDER BY old.age DESC LIMIT 3
$$;
