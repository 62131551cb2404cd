CREATE OR REPLACE FUNCTION state_key(app text, tenant text, dedup_key text) RETURNS bytea
LANGUAGE sql STABLE
AS $$ SELECT tidings_private.hashed(ARRAY[tidings_private.key_space(app, tenant), dedup_key]) $$;

-- A planned event's key is forgotten only with a later event, which may have changed the state.
CREATE OR REPLACE FUNCTION tells_of_past_state(e tidings.event) RETURNS boolean
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT e.state IS NOT NULL
       AND coalesce((SELECT s.since_event_id > e.id FROM key_state s
                     WHERE s.key = state_key(e.app, e.tenant, e.dedup_key)),
                    e.status = 'planned')
$$;

CREATE OR REPLACE FUNCTION sorted_names(names text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE STRICT
AS $$ SELECT ARRAY(SELECT DISTINCT tidings_private.without_user_prefix(name) COLLATE "C"
                   FROM unnest(names) name ORDER BY 1) $$;

-- Each event with the key that its repeats share: what it says, and to whom. No key if it is never a repeat.
CREATE OR REPLACE FUNCTION keyed_events(event_ids bigint[])
RETURNS TABLE (id bigint, app text, type text, class text, dedup_key text, state text, reason text,
               created_at timestamptz, expires_at timestamptz, rank smallint, state_key bytea, key bytea, fold interval,
               limits integer[], has_backlog boolean, has_filters boolean, state_since timestamptz, tenant text)
LANGUAGE sql STABLE AS $$
    SELECT e.id, e.app, e.type, e.class, e.dedup_key, e.state, e.reason, e.created_at, e.expires_at,
           tidings_private.urgency_rank(kind.urgency),
           CASE WHEN e.state IS NOT NULL THEN tidings_private.state_key(e.app, e.tenant, e.dedup_key) END,
           CASE WHEN (e.state IS NOT NULL OR kind.fold IS NOT NULL AND e.campaign_id IS NULL AND e.run_id IS NULL)
                     AND e.repeats IS NULL AND NOT e.has_secrets THEN
               tidings_private.hashed(
                   ARRAY[tidings_private.key_space(e.app, e.tenant),
                         CASE WHEN e.state IS NULL THEN e.category END, e.scope, e.relation,
                         tidings_private.sorted_names(e.exclude)::text,
                         CASE WHEN cardinality(e.recipients) = 1
                              THEN ARRAY[tidings_private.without_user_prefix(e.recipients[1])]
                              ELSE tidings_private.sorted_names(e.recipients) END::text]
                   || tidings_private.content_key(e.dedup_key, e.type, e.data, e.attachments)
                   || tidings_private.actor_key(CASE WHEN e.state IS NULL THEN e.actor END)) END,
           CASE WHEN kind.urgency = 'critical' THEN least(kind.fold / 2, '60 seconds')
                ELSE kind.fold END,
           CASE WHEN tidings_private.is_rate_limited(kind.urgency, e.campaign_id) THEN kind.limits
                ELSE '{}' END,
           kind.has_backlog, kind.has_filters, e.state_since, e.tenant
    FROM tidings_private.gate_rules(keyed_events.event_ids) kind JOIN tidings.event e ON e.id = ANY (kind.ids)
    OFFSET 0
$$;
