CREATE OR REPLACE FUNCTION event_record_40_states(passed bigint[], stopped decision[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    seen bigint[] := ARRAY(SELECT unnest(passed) UNION ALL
                           SELECT r.id FROM unnest(stopped) r WHERE r.reason = 'state_unchanged' ORDER BY 1);
BEGIN
    WITH reported AS (
        SELECT e.id, e.state, k.key, known.since_event_id, k.has_passed,
               CASE WHEN k.has_passed THEN e.state_since ELSE known.since END AS since,
               e.state IS DISTINCT FROM coalesce(lag(e.state) OVER (PARTITION BY k.key ORDER BY e.id), known.state)
               OR k.has_passed AND starts_new_outage(
                   e.state, e.state_since,
                   lag(e.state_since, 1, known.since) OVER (PARTITION BY k.key, k.has_passed ORDER BY e.id),
                   at) AS is_change
        FROM tidings.event e
        CROSS JOIN LATERAL (SELECT state_key(e.app, e.tenant, e.dedup_key) AS key,
                                   e.id = ANY (passed) AS has_passed OFFSET 0) k
        LEFT JOIN LATERAL (SELECT * FROM key_state s WHERE s.key = k.key OFFSET 0) known ON true
        WHERE e.id = ANY (seen) AND e.state IS NOT NULL),
    forgotten AS (
        DELETE FROM repeat_key k WHERE k.state_key = ANY (ARRAY(SELECT r.key FROM reported r WHERE r.is_change)))
    INSERT INTO key_state AS s (key, state, since_event_id, latest_event_id, since)
    SELECT r.key, (array_agg(r.state ORDER BY r.id DESC))[1],
           coalesce(max(r.id) FILTER (WHERE r.is_change), max(r.since_event_id)), max(r.id),
           (array_agg(r.since ORDER BY r.has_passed DESC, r.id DESC))[1]
    FROM reported r GROUP BY r.key
    ON CONFLICT (key) DO UPDATE SET state = excluded.state, since_event_id = excluded.since_event_id,
                                    latest_event_id = greatest(s.latest_event_id, excluded.latest_event_id),
                                    since = excluded.since;

    INSERT INTO repeat_key (key, event_id, rank, state_key)
    SELECT DISTINCT ON (e.key) e.key, e.id, e.rank, e.state_key
    FROM keyed_events(passed) e
    WHERE e.key IS NOT NULL AND e.state IS NOT NULL
      -- One that this batch has already outdated stands for nothing.
      AND (SELECT e.id >= s.since_event_id OR s.since_event_id <> ALL (passed)
           FROM key_state s WHERE s.key = e.state_key)
    ORDER BY e.key, e.id DESC
    ON CONFLICT (key) DO UPDATE SET event_id = excluded.event_id, rank = excluded.rank;
END
$$;

-- Whether a gate ended an event that was news.
CREATE OR REPLACE FUNCTION is_lost(stopped decision) RETURNS boolean
LANGUAGE sql STABLE
AS $$ SELECT stopped.status <> 'waiting' AND (tidings_private.reason_named(stopped.reason)).loses_news $$;

-- Nobody hears of a change that was lost, so the return to the old state is no repeat: it is the next outage.
CREATE OR REPLACE FUNCTION event_record_40_states_lost(passed bigint[], stopped decision[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    lost bigint[] := ARRAY(SELECT r.id FROM unnest(stopped) r WHERE is_lost(r));
BEGIN
    IF lost <> '{}' THEN
        DELETE FROM repeat_key k WHERE k.key = ANY (ARRAY(
            SELECT told.key FROM tidings.event e,
            LATERAL (SELECT s.key FROM key_state s
                     WHERE s.key = state_key(e.app, e.tenant, e.dedup_key) AND s.state <> e.state OFFSET 0) known,
            LATERAL (SELECT r.key FROM repeat_key r WHERE r.state_key = known.key AND r.event_id < e.id OFFSET 0) told
            WHERE e.id = ANY (lost) AND e.state IS NOT NULL));
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION event_record_41_folds(passed bigint[], stopped decision[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    repeated bigint[];
BEGIN
    IF NOT EXISTS (SELECT FROM folding) THEN
        RETURN;
    END IF;
    repeated := ARRAY(SELECT DISTINCT r.repeat_of FROM unnest(stopped) r WHERE r.reason = 'folded');
    IF repeated <> '{}' THEN
        INSERT INTO open_fold (event_id, key, closes_at)
        SELECT e.id, e.key,
               coalesce((SELECT k.until FROM repeat_key k WHERE k.key = e.key AND k.event_id = e.id), at + e.fold)
        FROM keyed_events(repeated) e WHERE e.key IS NOT NULL
        ON CONFLICT DO NOTHING;
    END IF;

    INSERT INTO repeat_key (key, event_id, rank, until)
    SELECT DISTINCT ON (e.key) e.key, e.id, e.rank, at + e.fold
    FROM keyed_events(passed) e WHERE e.key IS NOT NULL AND e.state IS NULL
    ORDER BY e.key, e.id DESC
    ON CONFLICT (key) DO UPDATE SET event_id = excluded.event_id, rank = excluded.rank, until = excluded.until;
END
$$;
