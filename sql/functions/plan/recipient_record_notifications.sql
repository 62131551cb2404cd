CREATE OR REPLACE FUNCTION default_lifetime() RETURNS interval
LANGUAGE sql IMMUTABLE
AS $$ SELECT interval '72 hours' $$;

CREATE OR REPLACE FUNCTION recipient_record_50_notifications(event_ids bigint[], candidates candidate[], at timestamptz)
RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    INSERT INTO notification (event_id, app, type, category, class, priority, campaign_id, template_id, recipient, recipient_id,
                              contact_id, channel, address, relation, status, reason, detail,
                              created_at, due_at, expires_at, settled_at, variables)
    SELECT c.event_id, c.app, e.type, c.category, e.class, e.priority, e.campaign_id, e.template_id,
           CASE WHEN c.relation = 'address' THEN masked_name(c.recipient) ELSE c.recipient END, c.recipient_id,
           c.contact_id, c.channel, c.address, c.relation, c.status, c.reason, c.detail,
           at, least(c.due_at, e.expires_at), coalesce(e.expires_at, c.due_at + default_lifetime()),
           CASE WHEN c.status NOT IN ('queued', 'waiting') THEN at END,
           CASE WHEN c.step IS NOT NULL THEN chain_variables(c.step, c.joins) END
    FROM unnest(candidates) c
    CROSS JOIN LATERAL (SELECT type, class, priority, campaign_id, template_id, expires_at FROM tidings.event
                        WHERE id = c.event_id OFFSET 0) e;
END
$$;
