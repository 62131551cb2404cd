-- Which features a batch can need, so that the steps of the others are not called. One statement costs a lone event
-- less than a look in each step, and reads the events once, which for many tenants lie far apart.
CREATE OR REPLACE FUNCTION features_of(event_ids bigint[], at timestamptz, OUT needs features)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT bool_or(kind.requires_relation OR has_relation_rules(kind.app, kind.category)),
           bool_or(has_preferences(kind.app, kind.category)),
           bool_or(kind.may_wait AND has_digests(kind.app, kind.category)), bool_or(kind.is_campaign),
           bool_or(EXISTS (SELECT FROM unread_wait w WHERE w.app = kind.app AND w.category = kind.category)),
           bool_or(kind.has_key), bool_or(kind.has_send_time),
           bool_or(kind.may_be_large) OR EXISTS (SELECT FROM fanout),
           bool_or(kind.has_step OR EXISTS (SELECT FROM sequence_version v
                                            WHERE v.app = kind.app AND (v.type || v.ends_on) && kind.types)),
           bool_or(kind.may_be_for_feed), bool_or(kind.has_secrets), bool_or(kind.has_state),
           bool_or(kind.has_state) OR EXISTS (SELECT FROM folding) OR EXISTS (SELECT FROM rate_limit)
               OR EXISTS (SELECT FROM event_filter) OR EXISTS (SELECT FROM question),
           EXISTS (SELECT FROM throttle) OR EXISTS (SELECT FROM recipient_throttle),
           EXISTS (SELECT FROM all_quiet_hours()), EXISTS (SELECT FROM critical_consent),
           EXISTS (SELECT FROM louder_rule), EXISTS (SELECT FROM deleted_type) OR EXISTS (SELECT FROM deletion),
           EXISTS (SELECT FROM any_mutes(at))
    INTO needs
    FROM (SELECT e.app, e.category, bool_or(e.relation IS NOT NULL) AS requires_relation,
                 bool_or(e.class <> 'transactional') AS may_wait,
                 bool_or(e.campaign_id IS NOT NULL OR e.class = 'promotional') AS is_campaign,
                 bool_or(e.idempotency_key IS NOT NULL) AS has_key, bool_or(e.send_at IS NOT NULL) AS has_send_time,
                 bool_or(cardinality(e.recipients) > small_audience() OR names_a_set(e.recipients)) AS may_be_large,
                 bool_or(e.run_id IS NOT NULL) AS has_step, array_agg(e.type) AS types,
                 bool_or(e.recipients = '{}') AS may_be_for_feed, bool_or(e.has_secrets) AS has_secrets,
                 bool_or(e.state IS NOT NULL) AS has_state
          FROM tidings.event e WHERE e.id = ANY (event_ids) GROUP BY 1, 2 OFFSET 0) kind;
END
$$;
