-- Those whom the configuration makes responders, and whom nothing could reach today. Null is every app.
-- Each event type is a few index lookups, which would cost less than planning them anew.
CREATE OR REPLACE FUNCTION unreachable_by_configuration(of_app text)
RETURNS TABLE (app text, type text, recipient text, reason text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
    SELECT t.app, t.name, who.recipient,
           CASE WHEN who.kind IN ('group', 'subscribers') THEN 'empty_audience'
                WHEN who.recipient_id IS NULL THEN 'unknown_recipient'
                ELSE coalesce(ways.obstacle, 'no_contact') END
    FROM unnest(CASE WHEN of_app IS NULL THEN ARRAY(SELECT a.name FROM app a) ELSE ARRAY[of_app] END) asked (app)
    JOIN event_type t ON t.app = asked.app
    JOIN category c ON c.app = t.app AND c.name = t.category
    CROSS JOIN LATERAL (SELECT effective_urgency(NULL, t, c) AS urgency,
                               coalesce(t.channels, c.channels) AS channels) own
    CROSS JOIN LATERAL chain_rule(t.app, c.name, t.name, own.channels) rule
    CROSS JOIN LATERAL audience_of_many(
        t.app, c.name, t.recipients || ARRAY(SELECT unnest(s.recipients) FROM unnest(rule.steps) s)) who
    CROSS JOIN LATERAL (
        SELECT bool_or(way.obstacle IS NULL) AS any_is_open, min(way.obstacle) AS obstacle
        FROM contact k JOIN channel ch ON ch.name = k.channel
        CROSS JOIN LATERAL (
            SELECT own.urgency = 'critical' AND has_critical_consent(k.recipient_id, t.app)
                   AND k.channel = coalesce((SELECT s.channel FROM critical_channel s WHERE s.app = t.app),
                                            'sms')) strong (it_is)
        CROSS JOIN LATERAL (SELECT CASE
            WHEN k.channel = 'voice' AND NOT (own.urgency = 'critical' AND may_call(k.recipient_id, t.app))
                THEN 'voice_not_allowed'
            WHEN NOT EXISTS (SELECT FROM provider p WHERE p.channel = k.channel AND p.enabled) THEN 'no_provider'
            WHEN NOT strong.it_is
                THEN (SELECT r.reason FROM refusal(k.recipient_id, t.app, c.name, k.channel, NULL, 'default') r)
        END AS obstacle) way
        WHERE k.recipient_id = who.recipient_id AND k.status = 'active'
          AND (strong.it_is OR coalesce(k.channel = ANY (own.channels), ch.in_all_channels))) ways
    WHERE coalesce(t.mode, c.mode, CASE WHEN c.class <> 'transactional' AND own.urgency IN ('urgent', 'critical')
                                        THEN 'escalation' END) = 'escalation'
      AND who.kind <> 'address' AND ways.any_is_open IS NOT TRUE
$$;
GRANT EXECUTE ON FUNCTION unreachable_by_configuration TO tidings_reader, tidings_admin, tidings_api;
