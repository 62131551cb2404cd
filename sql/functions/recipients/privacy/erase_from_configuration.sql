-- A type left with no default recipients would publish its events in the category's public feed.
CREATE OR REPLACE FUNCTION erase_80_default_recipients(recipient_id bigint) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    UPDATE event_type t SET recipients = coalesce(nullif(without_names(t.recipients, names), '{}'), '{(erased)}')
    FROM names_of(erase_80_default_recipients.recipient_id) names
    WHERE t.app = ANY (apps_that_know(erase_80_default_recipients.recipient_id))
      AND t.recipients <> without_names(t.recipients, names)
$$;

-- A step that named only them goes on to the event's own recipients.
CREATE OR REPLACE FUNCTION erase_80_escalation_steps(recipient_id bigint) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    UPDATE escalation_policy p
    SET steps = ARRAY(SELECT (s.channels, s.wait, without_names(s.recipients, names))::chain_step
                      FROM unnest(p.steps) s)
    FROM names_of(erase_80_escalation_steps.recipient_id) names
    WHERE p.app = ANY (apps_that_know(erase_80_escalation_steps.recipient_id))
      AND EXISTS (SELECT FROM unnest(p.steps) s WHERE s.recipients <> without_names(s.recipients, names))
$$;

-- An address that is someone else's too stays allowed.
CREATE OR REPLACE FUNCTION erase_80_allow_list(recipient_id bigint) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    UPDATE allow_list l SET entries = ARRAY(SELECT e FROM unnest(l.entries) e WHERE e <> ALL (theirs.addresses))
    FROM (SELECT array_agg(address_key(h.channel, h.address)) AS addresses
          FROM held_addresses(erase_80_allow_list.recipient_id) h
          WHERE NOT EXISTS (
              SELECT FROM contact c
              WHERE hashtextextended(lower(c.address), 0) = hashtextextended(lower(h.address), 0)
                AND c.recipient_id <> erase_80_allow_list.recipient_id)) theirs
    WHERE l.entries && theirs.addresses
$$;
