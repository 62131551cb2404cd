-- Nothing carries a campaign's id but what that campaign, once confirmed, sends.

-- An empty chunk is a preview's, which is rolled back.
CREATE OR REPLACE FUNCTION require_campaign_chunk(e tidings.event) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF e.campaign_id IS NULL THEN
        PERFORM refuse('invalid',
                       format('category "%s" is promotional, so only a campaign can send "%s"', e.category, e.type));
    ELSIF NOT EXISTS (
        SELECT FROM campaign_chunk p JOIN campaign k ON k.id = p.campaign_id
        WHERE p.event_id = e.id AND (k.id, k.app, k.type, k.variables) = (e.campaign_id, e.app, e.type, e.data)
          AND (p.size = 0 OR k.confirmed_at IS NOT NULL AND k.template_id = e.template_id)
    ) AND NOT is_step_of_campaign(e) THEN
        PERFORM refuse('invalid', format('this event is no part of a confirmed campaign %s', e.campaign_id));
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION guard_campaign_notifications() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM new_rows n WHERE n.campaign_id IS NOT NULL) THEN
        RETURN NULL;
    END IF;
    PERFORM refuse('invalid', format('this notification is no part of a confirmed campaign %s', kind.campaign_id))
    FROM (SELECT n.campaign_id, n.event_id, n.app, n.type, n.category, bool_or(n.settled_at IS NULL) AS is_pending
          FROM new_rows n WHERE n.campaign_id IS NOT NULL GROUP BY 1, 2, 3, 4, 5) kind
    WHERE NOT EXISTS (
        SELECT FROM campaign_chunk p JOIN campaign k ON k.id = p.campaign_id
        WHERE p.event_id = kind.event_id AND k.confirmed_at IS NOT NULL
          AND NOT (kind.is_pending AND k.status = 'finished')
          AND (k.id, k.app, k.type, k.category) = (kind.campaign_id, kind.app, kind.type, kind.category) OFFSET 0)
      AND (SELECT e.campaign_id = kind.campaign_id AND e.type = kind.type AND is_step_of_campaign(e)
           FROM tidings.event e WHERE e.id = kind.event_id) IS NOT TRUE;
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION refuse_change_of_campaign() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM refuse('conflict', format('notification %s cannot change its campaign or category', OLD.id));
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION send_check_45_campaign(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE AS $$
DECLARE
    stopped jsonb := (
        SELECT jsonb_object_agg(k.id, CASE WHEN k.status = 'cancelled' THEN 'cancelled'
                                           WHEN k.expires_at <= at THEN 'expired' ELSE 'campaign_paused' END)
        FROM campaign k
        WHERE k.status = 'paused' OR k.status = 'running' AND k.expires_at <= at
           OR k.status = 'cancelled' AND k.started_at IS NOT NULL);
BEGIN
    IF stopped IS NOT NULL THEN
        RETURN QUERY
        SELECT n.id, CASE s.reason WHEN 'cancelled' THEN 'discarded' WHEN 'expired' THEN 'failed' ELSE 'waiting' END,
               s.reason, CASE s.reason WHEN 'expired' THEN 'the campaign expired before it could be sent' END,
               (SELECT k.expires_at FROM campaign k WHERE k.id = n.campaign_id), NULL::bigint
        FROM notification n, LATERAL (SELECT stopped ->> n.campaign_id::text AS reason) s
        WHERE n.id = ANY (ids) AND s.reason IS NOT NULL AND (n.status, s.reason) <> ('digested', 'expired');
    END IF;
END
$$;
