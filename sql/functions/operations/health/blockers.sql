-- Who stands in the way. Transactions are passed around by their virtual ids.

CREATE OR REPLACE FUNCTION local_locks() RETURNS SETOF pg_locks
LANGUAGE sql STABLE AS $$
    SELECT * FROM pg_catalog.pg_locks l
    WHERE l.database = (SELECT d.oid FROM pg_catalog.pg_database d WHERE d.datname = pg_catalog.current_database())
$$;

CREATE OR REPLACE FUNCTION advisory_locks() RETURNS TABLE (key bigint, pid integer, virtual_id text, granted boolean)
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT (l.classid::bigint << 32) | l.objid::bigint, coalesce(l.pid, 0), l.virtualtransaction, l.granted
    FROM local_locks() l WHERE l.locktype = 'advisory' AND l.objsubid = 1
$$;

-- The sessions that wait for a lock in a function that workers drive.
CREATE OR REPLACE FUNCTION waiting_stages() RETURNS integer[]
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT ARRAY(SELECT l.pid FROM advisory_locks() l WHERE l.key = stage_lock()
                 INTERSECT SELECT l.pid FROM pg_locks l WHERE NOT l.granted)
$$;

-- Follows these sessions' waits to the transactions that wait for nobody.
CREATE OR REPLACE FUNCTION first_causes(pids integer[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    WITH RECURSIVE reached (pid) AS (
        SELECT unnest(pids) UNION SELECT unnest(pg_blocking_pids(r.pid)) FROM reached r WHERE r.pid <> 0)
    SELECT ARRAY(SELECT t.virtual_id FROM reached r JOIN open_transactions() t USING (pid)
                 WHERE r.pid = 0 OR pg_blocking_pids(r.pid) = '{}')
$$;

-- A row's xmax names its holder, unless that is a subtransaction that has ended, or several share the row.
-- Then it is one of those that have locked or written rows of the table.
CREATE OR REPLACE FUNCTION row_holders(source regclass, query text) RETURNS integer[]
LANGUAGE plpgsql STRICT SET search_path = tidings_private, pg_temp AS $$
DECLARE
    holder xid;
BEGIN
    EXECUTE query INTO holder;
    RETURN coalesce(
        (SELECT array_agg(coalesce(l.pid, 0)) FROM pg_locks l WHERE l.transactionid = holder AND l.granted),
        (SELECT array_agg(coalesce(l.pid, 0)) FROM local_locks() l
         WHERE l.relation = source AND l.mode IN ('RowShareLock', 'RowExclusiveLock')));
END
$$;

-- Those who keep writers from one of the hub's tables. A tick gives up on such a lock, so it is seldom seen to wait.
CREATE OR REPLACE FUNCTION table_lockers() RETURNS integer[]
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT ARRAY(
        SELECT coalesce(l.pid, 0)
        FROM local_locks() l JOIN pg_class c ON c.oid = l.relation JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE l.locktype = 'relation' AND l.mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock')
          AND n.nspname IN ('tidings', 'tidings_private', 'tidings_pgmq'))
$$;

-- A young transaction is only passing through.
CREATE OR REPLACE FUNCTION transactions_holding_up(w watched_work, at timestamptz) RETURNS text[]
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT ARRAY(
        SELECT t.virtual_id FROM transaction_ages(at) t
        WHERE t.age >= '30 seconds' AND t.virtual_id IN (SELECT unnest(first_causes(CASE
            WHEN w.is_locked THEN (SELECT row_holders(r.source, r.query) FROM row_of(w) r)
            -- A filter gives up on a lock at once, so nobody is seen to wait for it.
            WHEN w.stage IN ('filter', 'last_check')
                THEN ARRAY(SELECT coalesce(l.pid, 0) FROM local_locks() l WHERE l.mode = 'AccessExclusiveLock')
            ELSE waiting_stages() || table_lockers() || ARRAY(
                SELECT l.pid FROM advisory_locks() l
                WHERE l.key = CASE WHEN w.stage = 'tick' THEN w.id
                                   WHEN w.stage IN ('plan', 'fanout', 'summary') THEN planner_lock() END) END))))
$$;

-- Null if there is nobody to name.
CREATE OR REPLACE FUNCTION blame(virtual_ids text[], OUT detail text, OUT fix text)
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT 'It is held up by ' || string_agg(format('a transaction of role %s (%s)', t.role, t.name), ' or ') || '.',
           string_agg(t.remedy, ' ')
    FROM (SELECT * FROM open_transactions() o WHERE o.virtual_id = ANY (virtual_ids) ORDER BY o.pid LIMIT 3) t
$$;

CREATE OR REPLACE FUNCTION locked_table_finding() RETURNS finding
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT 'down'::health_status, 'table_locked', locked.names,
           concat_ws(' ', format('Not even a reader can use %s.', coalesce(locked.names, 'one of the hub''s tables')),
                     blame.detail),
           coalesce(blame.fix, 'Look in pg_locks for a migration or for maintenance, and let it finish.')
    FROM (SELECT string_agg(DISTINCT c.relname, ', ') FILTER (WHERE c.relkind IN ('r', 'p')) AS names,
                 array_agg(coalesce(l.pid, 0)) AS pids
          FROM local_locks() l JOIN pg_class c ON c.oid = l.relation JOIN pg_namespace n ON n.oid = c.relnamespace
          WHERE l.mode = 'AccessExclusiveLock' AND n.nspname IN ('tidings', 'tidings_private', 'tidings_pgmq')) locked,
         blame(first_causes(locked.pids)) blame
$$;
