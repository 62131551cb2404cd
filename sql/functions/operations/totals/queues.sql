-- Reads only the two ends of a queue. pgmq stamps its messages itself, so their age does not follow clock().
CREATE OR REPLACE FUNCTION measure_queue(queue text, OUT length bigint, OUT age interval)
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET enable_sort = off AS $$
BEGIN
    EXECUTE format('SELECT (SELECT msg_id FROM pgmq.%1$I ORDER BY msg_id DESC LIMIT 1) - oldest.msg_id + 1,
                           statement_timestamp() - oldest.enqueued_at
                    FROM pgmq.%1$I oldest ORDER BY oldest.msg_id LIMIT 1', 'q_' || queue)
    INTO length, age;
END
$$;

CREATE OR REPLACE FUNCTION tidings.queues()
RETURNS TABLE (stage text, channel text, priority text, length bigint, oldest_seconds double precision)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off SET enable_seqscan = off
AS $$
    SELECT q.stage, q.channel, q.lane::text, coalesce(m.length, 0), greatest(extract(epoch FROM m.age), 0)
    FROM (SELECT stage, NULL, p, format('tidings_%s_%s', stage, p)
          FROM unnest('{plan,file}'::text[]) stage, unnest(enum_range(NULL::lane)) p
          UNION ALL
          SELECT 'send', l.channel, l.lane, l.queue FROM lane_queue l) q (stage, channel, lane, queue),
         measure_queue(q.queue) m
    UNION ALL
    SELECT 'release', NULL, p::text, NULL, greatest(extract(epoch FROM clock() - least(
        (SELECT n.due_at FROM notification n
         WHERE n.status = 'waiting' AND n.lane = p AND n.due_at < clock() ORDER BY n.due_at LIMIT 1),
        (SELECT e.due_at FROM tidings.event e
         WHERE e.status = 'waiting' AND p = 'standard' AND e.due_at < clock() ORDER BY e.due_at LIMIT 1))), 0)
    FROM unnest(enum_range(NULL::lane)) p
$$;
COMMENT ON FUNCTION tidings.queues IS
    'What is due and not done, for each stage: plan, send, file (inbox and RSS, in batches) and release (waits that '
    'are over). length is an upper bound. Costs the same for any backlog.';

CREATE OR REPLACE FUNCTION tick_02_note_queue_age(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF is_due('note queue age', '15 seconds', at) THEN
        INSERT INTO queue_peak AS peak (period, starts_at, seconds)
        SELECT period, date_trunc(period, at, 'UTC'), (SELECT max(q.oldest_seconds) FROM tidings.queues() q)
        FROM unnest('{minute,hour,day}'::text[]) period
        ON CONFLICT (period, starts_at) DO UPDATE SET seconds = excluded.seconds WHERE excluded.seconds > peak.seconds;
    END IF;
    RETURN false;
END
$$;

CREATE OR REPLACE FUNCTION tidings.queue_ages(
    period text DEFAULT 'hour', since timestamptz DEFAULT NULL, until timestamptz DEFAULT NULL
) RETURNS TABLE (starts_at timestamptz, oldest_seconds double precision)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_one_of('period', period, '{minute,hour,day}');
    SELECT p.starts_at, p.seconds FROM queue_peak p
    WHERE p.period = queue_ages.period AND p.starts_at >= first_period(queue_ages.period, since)
      AND p.starts_at < coalesce(until, 'infinity')
    ORDER BY p.starts_at;
$$;
COMMENT ON FUNCTION tidings.queue_ages IS
    'The greatest age of the oldest due message in each minute, hour or day. '
    'Workers look every 15 seconds, so a period without one has no row.';
GRANT EXECUTE ON FUNCTION tidings.queues, tidings.queue_ages TO tidings_reader, tidings_admin, tidings_api;
