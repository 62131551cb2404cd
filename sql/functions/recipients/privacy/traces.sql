-- Where a recipient shows in the tables that have no foreign key to them.

CREATE OR REPLACE FUNCTION held_addresses(recipient_id bigint) RETURNS TABLE (channel text, address text)
LANGUAGE sql STABLE
AS $$ SELECT c.channel, c.address FROM tidings_private.contact c WHERE c.recipient_id = held_addresses.recipient_id $$;

CREATE OR REPLACE FUNCTION apps_that_know(recipient_id bigint) RETURNS text[]
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT array_agg(a.name::text) FROM recipient r JOIN app a USING (directory)
      WHERE r.id = apps_that_know.recipient_id $$;

-- A name from a list of recipients, in the form in which names_of gives it.
CREATE OR REPLACE FUNCTION comparable_name(name text) RETURNS text
LANGUAGE sql IMMUTABLE
AS $$ SELECT CASE WHEN starts_with(name, 'email:') THEN lower(name) ELSE name END $$;

-- Every way in which a list of recipients can name this one. A chat or a URL can be a whole team's.
CREATE OR REPLACE FUNCTION names_of(recipient_id bigint) RETURNS text[]
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT ARRAY(
        SELECT r.external_id FROM recipient r WHERE r.id = names_of.recipient_id AND name_kind(r.external_id) = 'user'
        UNION SELECT 'user:' || r.external_id FROM recipient r WHERE r.id = names_of.recipient_id
        UNION SELECT comparable_name(way || ':' || h.address)
        FROM held_addresses(names_of.recipient_id) h,
             unnest(CASE WHEN h.channel = 'email' THEN '{email}' WHEN h.channel IN ('sms', 'voice') THEN '{sms,voice}'
                    END::text[]) way)
$$;

CREATE OR REPLACE FUNCTION without_names(list text[], names text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE STRICT
AS $$ SELECT ARRAY(SELECT name FROM unnest(list) name WHERE tidings_private.comparable_name(name) <> ALL (names)) $$;

-- Reads every event of the directory's apps: an index on recipients would slow each caller down.
CREATE OR REPLACE FUNCTION traces_of(recipient_id bigint) RETURNS traces
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    names text[] := names_of(recipient_id);
    apps text[] := apps_that_know(recipient_id);
BEGIN
    RETURN (recipient_id, (SELECT r.external_id FROM recipient r WHERE r.id = recipient_id), apps, names,
            digests_of_recipient(recipient_id),
            ARRAY(SELECT e.id FROM tidings.event e
                  WHERE e.app = ANY (apps) AND EXISTS (SELECT FROM listed_among(e, names))),
            ARRAY(SELECT s.event_id FROM system_event s WHERE s.recipient_id = recipient_id))::traces;
END
$$;

CREATE OR REPLACE FUNCTION listed_among(e tidings.event, names text[]) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT name FROM unnest(e.recipients || e.exclude) name WHERE tidings_private.comparable_name(name) = ANY (names)
$$;

-- The events that concern nobody else.
CREATE OR REPLACE FUNCTION own_events(who traces) RETURNS bigint[]
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT who.system_events || ARRAY(
        SELECT e.id FROM tidings.event e
        WHERE e.id = ANY (who.named_in) AND e.recipients <> '{}'  -- one for a public feed can name them in `exclude`
          AND without_names(e.recipients, who.names) = '{}' AND NOT EXISTS (  -- an escalation can bring others in
              SELECT FROM notification n
              WHERE n.event_id = e.id AND coalesce(n.recipient_id <> who.recipient_id,
                                                   comparable_name(n.channel || ':' || n.address) <> ALL (who.names))))
$$;

CREATE OR REPLACE FUNCTION notifications_of(who traces) RETURNS SETOF bigint
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT n.id FROM notification n
    WHERE n.recipient = who.external_id AND n.app = ANY (who.apps)
      AND (n.recipient_id = who.recipient_id OR n.recipient_id IS NULL AND name_kind(n.recipient) = 'user')
    UNION
    SELECT n.id FROM notification n WHERE n.event_id = ANY ((SELECT own_events(who))::bigint[])
    UNION
    SELECT n.id FROM notification n, unnest(who.names) name
    WHERE n.event_id = ANY (who.named_in) AND n.recipient_id IS NULL AND bare_channel(name) IS NOT NULL
      AND coalesce(comparable_name(n.channel || ':' || n.address) = name,
                   comparable_name(n.recipient) = masked_name(name))
$$;
