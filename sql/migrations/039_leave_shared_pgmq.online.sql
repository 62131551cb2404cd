-- Version 0.1.0 kept a queue for each lane in the schema pgmq. Move what waits in them, oldest first.
DO $$
DECLARE
    queue name;
    ids bigint[];
BEGIN
    FOR queue IN SELECT tablename FROM pg_tables
                 WHERE schemaname = 'pgmq' AND tablename ~ '^q_tidings_[a-z_]+_(express|standard|bulk)$'
                   AND pg_has_role(tableowner, 'USAGE')
                 ORDER BY substring(tablename FROM '[a-z]+$')::lane
    LOOP
        LOOP
            EXECUTE format('WITH moved AS (DELETE FROM pgmq.%1$I WHERE msg_id = ANY (ARRAY(
                                SELECT msg_id FROM pgmq.%1$I ORDER BY msg_id LIMIT $1)) RETURNING message)
                            SELECT array_agg(id::bigint) FROM moved, jsonb_path_query(message, ''$[*]'') id', queue)
            INTO ids USING CASE WHEN starts_with(queue, 'q_tidings_file_') THEN 2 ELSE 5000 END;
            EXIT WHEN ids IS NULL;
            IF starts_with(queue, 'q_tidings_plan_') THEN
                PERFORM tidings_pgmq.send('plan', to_jsonb(e.id), plan_header(e.priority, e.app, NULL),
                                          'epoch'::timestamptz)
                FROM tidings.event e WHERE e.id = ANY (ids) ORDER BY e.id;
            ELSE
                UPDATE notification SET status = status WHERE id = ANY (ids) AND status = 'queued';  -- which queues it
            END IF;
            COMMIT;
        END LOOP;
    END LOOP;
END
$$;

-- Then drop them. If Tidings installed that pgmq and nothing else uses it, leave the name free for the extension.
DO $$
DECLARE
    ours name[] := ARRAY(SELECT tablename FROM pg_tables
                         WHERE schemaname = 'pgmq' AND tablename ~ '^[qa]_tidings_[a-z_]+_(express|standard|bulk)$'
                           AND pg_has_role(tableowner, 'USAGE'));
BEGIN
    IF ours = '{}' THEN
        RETURN;
    ELSIF to_regprocedure('pgmq.list_queues()') IS NULL THEN  -- the extension was dropped, which leaves its queues
        EXECUTE (SELECT 'DROP TABLE ' || string_agg(format('pgmq.%I', t), ', ') FROM unnest(ours) t);
        RETURN;
    END IF;
    BEGIN
        -- Tidings alone takes this right away from everyone.
        IF NOT has_function_privilege('public', 'pgmq.list_queues()', 'EXECUTE') THEN
            EXECUTE (SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
                     WHERE pronamespace = 'pgmq'::regnamespace
                       AND proname IN (SELECT proname FROM pg_proc WHERE pronamespace = 'tidings_pgmq'::regnamespace));
            EXECUTE (SELECT 'DROP TABLE IF EXISTS ' || string_agg(format('pgmq.%I', t), ', ')
                     FROM unnest(ours || '{meta,notify_insert_throttle,topic_bindings}') t);
            DROP TYPE IF EXISTS pgmq.message_record, pgmq.queue_record, pgmq.metrics_result;
            DROP SCHEMA pgmq;
            RETURN;
        END IF;
    EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN
        NULL;  -- it is an extension, or is in use
    END;
    PERFORM pgmq.drop_queue(substr(t, 3)) FROM unnest(ours) t WHERE starts_with(t, 'q_');
EXCEPTION WHEN object_not_in_prerequisite_state OR dependent_objects_still_exist OR insufficient_privilege THEN
    RAISE INFO 'the empty queues named tidings_* stay in the schema pgmq, since %', SQLERRM;
END
$$;
