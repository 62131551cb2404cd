-- What planning and sending would decide for each of some recipients. A null reason: they would be reached.
-- `served` are those whose mailbox gets its copy through someone else.
CREATE OR REPLACE FUNCTION decide_for(k campaign, event_id bigint, targets target[], served bigint[], at timestamptz)
RETURNS TABLE (recipient_id bigint, recipient text, reason text, channels text[])
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT c.recipient_id, c.recipient,
           CASE WHEN bool_and(lost.reason IS NOT NULL) THEN (array_agg(lost.reason ORDER BY c.id))[1] END,
           array_agg(c.channel ORDER BY c.id) FILTER (WHERE lost.reason IS NULL)
    FROM (SELECT (require_category(k.app, k.category)).class, campaign_expiry(k) AS expires_at,
                 (SELECT 'muted' FROM mute_on(k.app, NULL, k.type, at) m WHERE m.action = 'discard') AS reason
          OFFSET 0) whole,
         unnest(decide(ARRAY[(decide_for.event_id, decide_for.targets)::audience], at,
                       features_of(ARRAY[decide_for.event_id], at))) c,
         expected_decision(c, whole.class, whole.expires_at, NULL, NULL) d,
         coalesce(whole.reason, CASE WHEN d.status IN ('discarded', 'failed') THEN d.reason END,
                  CASE WHEN c.channel = 'email' AND c.recipient_id = ANY (served) THEN 'same_mailbox' END) lost (reason)
    GROUP BY 1, 2
$$;

-- Puts the segment through the planner's own gates. Of more than 100,000, it takes an even sample.
-- It writes an event to do so, which the caller rolls back. Its batches leave no trace for the next to see, and a
-- sample may hold only one of a mailbox's recipients, so the earliest 100 at each mailbox are decided beforehand.
CREATE OR REPLACE FUNCTION rehearse_campaign(k campaign) RETURNS jsonb
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET work_mem = '32MB' AS $$
DECLARE
    chosen text := segment_sql(k, clock());
    rehearsal bigint;
    matched bigint;
    one_in integer;
    result jsonb;
BEGIN
    PERFORM load_audiences(k);
    INSERT INTO campaign_chunk (campaign_id, id, recipient_ids, size) VALUES (k.id, 0, '{}', 0);
    rehearsal := release_chunk(k, 0, '{rehearsal}', clock());
    EXECUTE 'SELECT count(*) FROM recipient r WHERE ' || chosen INTO matched;
    one_in := CASE WHEN matched > 100000 THEN matched / 25000 ELSE 1 END;
    EXECUTE format($query$
        WITH sample AS MATERIALIZED (
            SELECT r.id, r.external_id
            FROM (SELECT * FROM recipient WHERE hashint8(id) %% $3 = 0 OFFSET 0) r WHERE %1$s),
        mailbox AS MATERIALIZED (
            SELECT lower(c.address) AS address, array_agg(s.id) AS ids, max(s.id) AS last_id
            FROM sample s,
                 LATERAL (SELECT x.address FROM contact x
                          WHERE x.recipient_id = s.id AND x.channel = 'email' AND x.status = 'active' OFFSET 0) c
            GROUP BY 1),
        earlier AS MATERIALIZED (
            SELECT m.address, r.id, r.external_id
            FROM mailbox m, LATERAL (SELECT r.id, r.external_id FROM others_at_mailbox(($5).app, m.last_id, m.address) r
                                     WHERE r.id < m.last_id AND (%1$s) ORDER BY r.id LIMIT 100) r),
        reached AS MATERIALIZED (
            SELECT d.recipient_id AS id
            FROM (SELECT array_agg(('user', s.external_id, s.id)::target) AS targets
                  FROM (SELECT x.*, (row_number() OVER (ORDER BY x.id) - 1) / 2000 AS batch FROM earlier x) s
                  GROUP BY s.batch) b,
                 decide_for($5, $1, b.targets, '{}', $2) d
            WHERE 'email' = ANY (d.channels)),
        served AS MATERIALIZED (
            SELECT later.id
            FROM (SELECT e.address, min(e.id) AS id FROM earlier e WHERE (e.id IN (TABLE reached)) IS TRUE
                  GROUP BY 1) first
            FULL JOIN mailbox m USING (address), unnest(m.ids) later (id)
            WHERE (later.id > first.id) IS TRUE),
        decided AS MATERIALIZED (
            SELECT d.*
            FROM (SELECT array_agg(('user', s.external_id, s.id)::target) AS targets,
                         array_agg(s.id) FILTER (WHERE s.id IN (TABLE served)) AS served
                  FROM (SELECT x.*, (row_number() OVER (ORDER BY x.id) - 1) / 2000 AS batch FROM sample x) s
                  GROUP BY s.batch) b,
                 decide_for($5, $1, b.targets, b.served, $2) d),
        scale AS (SELECT CASE WHEN $3 = 1 THEN 1 ELSE $4::numeric / nullif(count(*), 0) END AS factor FROM decided),
        lost AS (SELECT d.reason, floor(count(*) * (TABLE scale)) AS recipients,
                        (array_agg(d.recipient_id ORDER BY d.recipient_id))[:5] AS examples
                 FROM decided d WHERE d.reason IS NOT NULL GROUP BY 1)
        SELECT jsonb_build_object(
            'matched', CASE WHEN $3 = 1 THEN (SELECT count(*) FROM decided) ELSE $4 END, 'sampled', $3 > 1,
            'falls_out', (SELECT coalesce(jsonb_object_agg(l.reason, l.recipients), '{}') FROM lost l),
            'examples', (SELECT coalesce(jsonb_object_agg(l.reason, l.examples), '{}') FROM lost l),
            'messages', (SELECT coalesce(jsonb_object_agg(m.channel, m.messages), '{}')
                         FROM (SELECT channel, round(count(*) * (TABLE scale)) AS messages
                               FROM decided d, unnest(d.channels) channel GROUP BY 1) m),
            'samples', (
                SELECT coalesce(jsonb_agg(jsonb_build_object(
                    'id', s.recipient_id, 'channel', s.channels[1 + (s.n - 1) %% cardinality(s.channels)])
                    ORDER BY s.n), '[]')
                FROM (SELECT d.*, row_number() OVER () AS n FROM decided d WHERE d.reason IS NULL
                      LIMIT greatest(3 / (SELECT count(*) FROM campaign_texts($5)), 1)) s))
        $query$, chosen)
    INTO result USING rehearsal, campaign_start(k), one_in, matched, k;
    RETURN result;
END
$$;

CREATE OR REPLACE FUNCTION tidings.preview_campaign(id bigint) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC' SET jit = off AS $$
DECLARE
    k campaign := lock_campaign(id, '{draft,previewed}', 'previewed');
    shown_template integer := present_campaign_template(k);
    rehearsed jsonb;
BEGIN
    PERFORM check_campaign_text(k), check_campaign(k);
    BEGIN
        rehearsed := rehearse_campaign(k);
        RAISE SQLSTATE 'TDUND';
    EXCEPTION WHEN SQLSTATE 'TDUND' THEN
        NULL;
    END;
    UPDATE campaign c
    SET status = 'previewed', template_id = shown_template, preview = rehearsed - '{examples,samples}'::text[],
        shown = jsonb_build_object('examples', rehearsed -> 'examples', 'samples', rehearsed -> 'samples'),
        estimate = (rehearsed ->> 'matched')::integer
                   - (SELECT coalesce(sum(f.value::integer), 0) FROM jsonb_each_text(rehearsed -> 'falls_out') f)
    WHERE c.id = k.id;
    RETURN tidings.campaign_preview(k.id);
END
$$;
COMMENT ON FUNCTION tidings.preview_campaign IS
    'Estimates whom a campaign would reach: {matched, estimate, falls_out, examples, messages, days_needed, '
    'obstacles, samples, variants, sampled, revision, authors, is_author}. SQL returns the source and variables of '
    'each sample and variant; HTTP and the command line render them.';
GRANT EXECUTE ON FUNCTION tidings.preview_campaign TO tidings_admin, tidings_api;
