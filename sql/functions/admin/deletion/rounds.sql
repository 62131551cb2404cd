-- A deletion goes round its parts, a batch at a time, until a whole round has found nothing. So what a worker or an
-- old transaction wrote behind it goes in the next round.
CREATE OR REPLACE FUNCTION finish_deletion(job follow_up) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + interval '30 milliseconds';
    d deletion := (SELECT x FROM deletion x WHERE x.id = (job.detail ->> 'deletion')::bigint);
    part deletion_part;
    batch record;
    is_round_over boolean := true;
BEGIN
    IF NOT is_read_committed() THEN
        RETURN false;
    ELSIF d.part IS NULL THEN
        d := with_new_round(d);
    END IF;
    IF d.tenant IS NULL THEN
        PERFORM close_late_types(d.app);
    END IF;
    <<round>>
    FOR part IN SELECT * FROM deletion_parts(d) p WHERE p.name >= d.part COLLATE "C" ORDER BY p.name COLLATE "C" LOOP
        EXIT WHEN part.stage >= 50 AND (d.is_held OR d.awaited <> '{}');
        IF part.name <> d.part THEN
            SELECT part.name, 0 INTO d.part, d.page;
        END IF;
        WHILE d.page IS NOT NULL LOOP
            IF clock_timestamp() > deadline AND batch IS NOT NULL THEN
                is_round_over := false;
                EXIT round;
            END IF;
            batch := remove_batch(d, part);
            SELECT batch.next_page, d.removed + batch.removed, d.is_held OR batch.is_held,
                   d.is_stalled AND batch.removed = 0
            INTO d.page, d.removed, d.is_held, d.is_stalled;
        END LOOP;
        EXIT WHEN part.stage < 20 AND d.is_held;
    END LOOP;

    IF is_round_over THEN
        IF d.removed = d.removed_before_round AND NOT d.is_held AND d.awaited = '{}' THEN
            PERFORM end_deletion(d);
            RETURN true;
        END IF;
        SELECT NULL, 0, d.removed = d.removed_before_round INTO d.part, d.page, d.is_stalled;
    END IF;
    UPDATE deletion x
    SET (awaited, part, page, removed, removed_before_round, is_held, is_stalled)
        = (d.awaited, d.part, d.page, d.removed, d.removed_before_round, d.is_held, d.is_stalled)
    WHERE x.id = d.id;
    RETURN CASE WHEN d.is_stalled THEN false END;
END
$$;

-- A transaction that was open at the call may yet commit an event or a setting, so the deletion outlasts it.
CREATE OR REPLACE FUNCTION with_new_round(d deletion) RETURNS deletion
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    oldest text;
BEGIN
    IF d.awaited IS NULL AND NOT pause_planner_for_erasure() THEN  -- no batch of theirs is being planned after this
        RAISE 'it waits for the planner';
    END IF;
    PERFORM pg_stat_clear_snapshot();
    SELECT coalesce(array_agg(t.virtual_id), '{}'), min(t.name) INTO d.awaited, oldest
    FROM open_transactions() t LEFT JOIN pg_stat_activity a ON a.pid = t.pid
    WHERE coalesce(t.virtual_id = ANY (d.awaited),
                   t.holds_vacuum_back AND (a.datname <> current_database()) IS NOT TRUE);
    IF d.is_stalled AND NOT d.is_held AND oldest IS NOT NULL THEN
        RAISE 'it waits for a transaction that was open when it began (%)', oldest;
    END IF;
    SELECT '', d.removed, false, d.is_stalled AND d.is_held
    INTO d.part, d.removed_before_round, d.is_held, d.is_stalled;
    RETURN d;
END
$$;

-- The request could not see the types that an open transaction had added. Their events would keep the rounds going.
CREATE OR REPLACE FUNCTION close_late_types(app text) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    UPDATE event_type t SET is_being_deleted = true
    WHERE (t.app, t.name) IN (SELECT x.app, x.name FROM event_type x
                              WHERE x.app = close_late_types.app AND NOT x.is_system AND NOT x.is_being_deleted
                              FOR NO KEY UPDATE SKIP LOCKED)
$$;

CREATE OR REPLACE FUNCTION end_deletion(d deletion) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    DELETE FROM deletion x WHERE x.id = d.id;
    INSERT INTO past_deletion (id, app, tenant, requested_by, requested_at, finished_at, removed, next_event)
    VALUES (d.id, d.app, d.tenant, d.requested_by, d.requested_at, clock(), d.removed, nextval('tidings.event_id_seq'));
    SELECT audit('deletion.finished', d.app, d.tenant, jsonb_build_object('removed', d.removed));
$$;

-- Whether an index leads to a deletion's rows in a table.
CREATE OR REPLACE FUNCTION is_indexed_for(d deletion, relation regclass) RETURNS boolean
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT EXISTS (
        SELECT FROM pg_index i,
               LATERAL (SELECT ARRAY[pg_get_indexdef(i.indexrelid, 1, true), pg_get_indexdef(i.indexrelid, 2, true)],
                               pg_get_expr(i.indpred, i.indrelid)) x (columns, predicate)
        WHERE i.indrelid = relation AND i.indisvalid
          AND CASE WHEN d.tenant IS NULL THEN x.predicate IS NULL AND x.columns[1] IN ('app', 'hashtext(app)')
                   ELSE x.columns @> '{app,tenant}' AND coalesce(x.predicate = '(tenant IS NOT NULL)', true) END)
$$;

-- Removes some rows of a part, and passes over those that are locked. Without an index it reads the table a few pages
-- at a time, since an index for deletions alone would cost every message. next_page is null at the part's end.
CREATE OR REPLACE FUNCTION remove_batch(
    d deletion, part deletion_part, OUT removed integer, OUT next_page bigint, OUT is_held boolean
) LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET jit = off
SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    pages bigint := pg_relation_size(part.relation) / current_setting('block_size')::integer;
    last_page bigint := pages;
    most integer;
    theirs text := format('FROM %s x WHERE (%s)', part.relation, part.condition);
    chosen tid[];
BEGIN
    SELECT 0, false INTO removed, is_held;
    IF part.condition IS NULL THEN
        EXECUTE 'SELECT * FROM ' || part.remover INTO removed, next_page USING d;
        RETURN;
    ELSIF coalesce(pages, 0) = 0 THEN
        RETURN;
    ELSIF pages > 500 AND NOT (part.may_use_index AND is_indexed_for(d, part.relation)) THEN
        last_page := d.page + 500;
        theirs := theirs || format($q$ AND x.ctid >= '(%s,0)' AND x.ctid < '(%s,0)'$q$, d.page, last_page);
    END IF;
    -- A trigger or a foreign key costs a query for each row.
    most := CASE WHEN EXISTS (SELECT FROM pg_trigger t WHERE t.tgrelid = part.relation AND t.tgtype & 9 = 9)
                 THEN 50 ELSE cleaning_batch() END;
    EXECUTE format('SELECT ARRAY(SELECT x.ctid %s LIMIT %s FOR UPDATE OF x SKIP LOCKED)', theirs, most)
    INTO chosen USING d.app, d.tenant, d.directory;
    IF chosen <> '{}' AND part.remover IS NULL THEN
        EXECUTE format('DELETE FROM %s WHERE ctid = ANY ($1)', part.relation) USING chosen;
        GET DIAGNOSTICS removed = ROW_COUNT;
    ELSIF chosen <> '{}' THEN
        EXECUTE 'SELECT ' || part.remover INTO removed USING d, chosen;
    END IF;
    IF removed = 0 THEN
        EXECUTE format('SELECT EXISTS (SELECT %s)', theirs) INTO is_held USING d.app, d.tenant, d.directory;
    END IF;
    next_page := CASE WHEN removed > 0 THEN d.page WHEN last_page < pages THEN last_page END;
EXCEPTION WHEN lock_not_available THEN
    SELECT 0, NULL::bigint, true INTO removed, next_page, is_held;
END
$$;
