-- Someone who left a mailing list gets no campaign and no promotion from the app. Its other events still reach them.

CREATE OR REPLACE FUNCTION campaign_opt_outs_of(recipient_id bigint) RETURNS SETOF campaign_opt_out
LANGUAGE sql STABLE ROWS 1 AS $$
    (SELECT * FROM tidings_private.campaign_opt_out o WHERE o.recipient_id = campaign_opt_outs_of.recipient_id OFFSET 0)
    UNION ALL
    (SELECT o.* FROM tidings_private.contact c,
         LATERAL (SELECT * FROM tidings_private.campaign_opt_out x
                  WHERE x.digest = tidings_private.address_digest(c.address) OFFSET 0) o
     WHERE c.recipient_id = campaign_opt_outs_of.recipient_id OFFSET 0)
$$;

-- It covers what an unsubscribe link would: every channel of a promotional category, and its own channel of an
-- operational one that has no floor. A sign-up may record the yes before the address that had left.
CREATE OR REPLACE FUNCTION campaign_refusal(recipient_id bigint, app text, category text, channel text)
RETURNS TABLE (reason text, detail text)
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT 'opted_out', 'an imported list marks them as out of campaigns'
    FROM tidings_private.campaign_opt_outs_of(campaign_refusal.recipient_id) o
    WHERE CASE
        WHEN o.app <> campaign_refusal.app
             OR o.rejoined && ARRAY[campaign_refusal.category,
                                    campaign_refusal.category || ':' || campaign_refusal.channel] THEN false
        WHEN o.last_recipient_id < campaign_refusal.recipient_id
             AND tidings_private.has_said_yes(campaign_refusal.recipient_id, o.app, campaign_refusal.category,
                                              campaign_refusal.channel) THEN false
        WHEN (SELECT c.class = 'promotional' FROM tidings_private.category c
              WHERE c.app = o.app AND c.name = campaign_refusal.category)
            THEN o.channel IN ('email', campaign_refusal.channel)
        ELSE o.channel = campaign_refusal.channel
             AND NOT tidings_private.floor_binds(campaign_refusal.recipient_id, o.app, campaign_refusal.category) END
    LIMIT 1
$$;

CREATE OR REPLACE FUNCTION has_said_yes(recipient_id bigint, app text, category text, channel text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    RETURN EXISTS (SELECT FROM subscription s
                   WHERE s.recipient_id = recipient_id AND s.app = app AND s.category = category
                     AND coalesce(s.channel = channel, true) AND s.source <> 'import')
        OR EXISTS (SELECT FROM preference p
                   WHERE p.recipient_id = recipient_id AND p.app = app AND p.category = category AND p.scope IS NULL
                     AND coalesce(p.channel = channel, true) AND p.source <> 'import' AND p.frequency <> 'off'
                     AND p.tenant IS NULL);
END
$$;

CREATE OR REPLACE FUNCTION recipient_gate_39_left_campaigns(event_ids bigint[], candidates candidate[], at timestamptz)
RETURNS SETOF candidate_decision
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
DECLARE
    campaigns bigint[];
BEGIN
    IF NOT EXISTS (SELECT FROM campaign_opt_out) THEN
        RETURN;
    END IF;
    campaigns := ARRAY(SELECT e.id FROM tidings.event e
                       WHERE e.id = ANY (event_ids) AND (e.campaign_id IS NOT NULL OR e.class = 'promotional'));
    RETURN QUERY
    SELECT c.id, 'discarded', r.reason, r.detail, NULL::timestamptz, NULL, NULL
    FROM unnest(candidates) c, campaign_refusal(c.recipient_id, c.app, c.category, c.channel) r
    WHERE campaigns <> '{}' AND c.event_id = ANY (campaigns) AND c.status = 'queued';
END
$$;

CREATE OR REPLACE FUNCTION send_check_12_campaign_opt_out(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT n.id, 'discarded', r.reason, r.detail, NULL::timestamptz, NULL::bigint
    FROM notification n, campaign_refusal(n.recipient_id, n.app, n.category, n.channel) r
    WHERE n.id = ANY (ids) AND (n.campaign_id IS NOT NULL OR n.class = 'promotional');
END
$$;

-- A recipient's own yes takes back as much as it names.
CREATE OR REPLACE FUNCTION rejoin_campaigns(recipient_id bigint, app text, category text, channel text) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_variable
DECLARE
    named text := concat_ws(':', category, channel);
    ids bigint[] := ARRAY(SELECT o.id FROM campaign_opt_outs_of(recipient_id) o
                          WHERE o.app = app AND named <> ALL (o.rejoined));
BEGIN
    IF ids <> '{}' THEN
        UPDATE campaign_opt_out o SET rejoined = o.rejoined || named WHERE o.id = ANY (ids);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION tidings.clear_campaign_opt_out(app text, recipient text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    recipient_id bigint := require_recipient(app, recipient);
BEGIN
    DELETE FROM campaign_opt_out o
    WHERE o.id = ANY (ARRAY(SELECT x.id FROM campaign_opt_outs_of(recipient_id) x WHERE x.app = app));
    IF NOT FOUND THEN
        PERFORM refuse('not_found', format('no import has marked "%s" as out of campaigns', recipient));
    END IF;
    PERFORM audit('campaign_opt_out.cleared', app, recipient, '{}', recipient_id);
END
$$;
COMMENT ON FUNCTION tidings.clear_campaign_opt_out IS
    'Forgets that an import marked a recipient, or one of their addresses, as out of the app''s campaigns. '
    'It is for their own request, or a mistaken import. Their preferences stay.';
GRANT EXECUTE ON FUNCTION tidings.clear_campaign_opt_out TO tidings_admin, tidings_api;

-- Their address may have changed since the import.
CREATE OR REPLACE FUNCTION erase_11_keep_campaign_opt_outs(recipient_id bigint, only_app text DEFAULT NULL)
RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO campaign_opt_out (app, digest, channel, rejoined)
    SELECT o.app, had.digest, o.channel, o.rejoined
    FROM campaign_opt_out o,
         LATERAL (SELECT h.channel, address_digest(h.address) AS digest FROM held_addresses(o.recipient_id) h
                  UNION SELECT f.channel, f.digest FROM former_address f WHERE f.recipient_id = o.recipient_id) had
    WHERE o.recipient_id = erase_11_keep_campaign_opt_outs.recipient_id AND had.channel = o.channel
      AND o.app = coalesce(only_app, o.app)
    ON CONFLICT DO NOTHING
$$;

CREATE OR REPLACE FUNCTION export_52_campaign_opt_outs(recipient_id bigint) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT jsonb_build_object('campaign_opt_outs', ARRAY(
        SELECT DISTINCT jsonb_build_object('app', o.app, 'channel', o.channel, 'rejoined', o.rejoined)
        FROM campaign_opt_outs_of(recipient_id) o
        WHERE o.app = ANY (apps_that_know(export_52_campaign_opt_outs.recipient_id)) ORDER BY 1))
$$;
