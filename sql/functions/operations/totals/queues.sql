-- Counts what is in a group's first 1,000 messages, and takes every message since its oldest to be like them.
CREATE OR REPLACE FUNCTION queue_length(queue_group text) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET enable_sort = off AS $$
#variable_conflict use_variable
DECLARE
    counted CONSTANT integer := 1000;
    newest bigint := CASE WHEN starts_with(queue_group, 'plan ') THEN (SELECT max(msg_id) FROM plan_message)
                          ELSE (SELECT max(msg_id) FROM send_message) END;
BEGIN
    RETURN (SELECT CASE WHEN count(*) < counted THEN coalesce(sum(first.size), 0)
                        ELSE avg(first.size) * (newest - min(first.msg_id) + 1) END
            FROM (SELECT m.msg_id, CASE jsonb_typeof(m.message) WHEN 'array' THEN jsonb_array_length(m.message)
                                                                ELSE 1 END AS size
                  FROM queued_message m WHERE m.queue_group >= queue_group AND m.queue_group < after_group(queue_group)
                  ORDER BY m.queue_group, m.msg_id LIMIT counted) first);
END
$$;

CREATE OR REPLACE FUNCTION tidings.queues()
RETURNS TABLE (stage text, channel text, priority text, length bigint, oldest_seconds double precision)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off SET enable_seqscan = off
AS $$
    WITH oldest AS MATERIALIZED (SELECT w.channel, w.lane, min(w.since) AS since FROM queued_work w GROUP BY 1, 2)
    SELECT q.stage, q.channel, p::text,
           CASE WHEN o.since IS NULL THEN 0 ELSE queue_length(group_named(coalesce(q.channel, q.stage), p)) END,
           greatest(extract(epoch FROM statement_timestamp() - o.since), 0)
    FROM (VALUES ('plan', NULL), ('file', NULL)
          UNION ALL SELECT 'send', s.channel FROM served_channel s) q (stage, channel)
    CROSS JOIN unnest(enum_range(NULL::lane)) p
    LEFT JOIN oldest o ON o.lane = p
                      AND o.channel IS NOT DISTINCT FROM CASE q.stage WHEN 'file' THEN 'inbox' ELSE q.channel END
    UNION ALL
    SELECT 'release', NULL, p::text, NULL, greatest(extract(epoch FROM clock() - least(
        (SELECT n.due_at FROM notification n
         WHERE n.status = 'waiting' AND n.lane = p AND n.due_at < clock() ORDER BY n.due_at LIMIT 1),
        (SELECT e.due_at FROM tidings.event e
         WHERE e.status = 'waiting' AND p = 'standard' AND e.due_at < clock() ORDER BY e.due_at LIMIT 1))), 0)
    FROM unnest(enum_range(NULL::lane)) p
$$;
COMMENT ON FUNCTION tidings.queues IS
    'What is due and not done, for each stage: plan, send, file (inbox and RSS) and release (waits that '
    'are over). Past 1,000, length may be an estimate, so that a long backlog costs no more.';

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
