CREATE OR REPLACE FUNCTION erase_80_default_recipients(recipient_id bigint) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    UPDATE event_type t SET recipients = without_names(t.recipients, names) FROM names_of($1) names
    WHERE t.app = ANY (apps_that_know($1)) AND t.recipients <> without_names(t.recipients, names)
$$;

-- A step that named only them goes on to the event's own recipients.
CREATE OR REPLACE FUNCTION erase_80_escalation_steps(recipient_id bigint) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    UPDATE escalation_policy p
    SET steps = ARRAY(SELECT (s.channels, s.wait, without_names(s.recipients, names))::chain_step FROM unnest(p.steps) s)
    FROM names_of($1) names
    WHERE p.app = ANY (apps_that_know($1))
      AND EXISTS (SELECT FROM unnest(p.steps) s WHERE s.recipients <> without_names(s.recipients, names))
$$;
