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
CREATE OR REPLACE FUNCTION events_naming(recipient_id bigint) RETURNS TABLE (event_id bigint, is_theirs_alone boolean)
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    names text[] := names_of(recipient_id);
    apps text[] := apps_that_know(recipient_id);
BEGIN
    RETURN QUERY
    SELECT e.id, e.recipients <> '{}'  -- one for a public feed can name them in `exclude`
                 AND without_names(e.recipients, names) = '{}' AND NOT EXISTS (  -- an escalation can bring others in
        SELECT FROM notification n WHERE n.event_id = e.id
           AND coalesce(n.recipient_id <> recipient_id, comparable_name(n.channel || ':' || n.address) <> ALL (names)))
    FROM tidings.event e
    WHERE e.app = ANY (apps)
      AND EXISTS (SELECT FROM unnest(e.recipients || e.exclude) name WHERE comparable_name(name) = ANY (names))
    UNION
    SELECT s.event_id, true FROM system_event s WHERE s.recipient_id = recipient_id;
END
$$;

-- `named` are the events that name the recipient, of which `theirs` concern nobody else.
CREATE OR REPLACE FUNCTION notifications_of(recipient_id bigint, named bigint[], theirs bigint[]) RETURNS SETOF bigint
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT n.id FROM notification n
    WHERE n.recipient = (SELECT r.external_id FROM recipient r WHERE r.id = notifications_of.recipient_id)
      AND n.app IN (SELECT unnest(apps_that_know(notifications_of.recipient_id)))
      AND (n.recipient_id = notifications_of.recipient_id OR n.recipient_id IS NULL AND name_kind(n.recipient) = 'user')
    UNION
    SELECT n.id FROM notification n WHERE n.event_id = ANY (notifications_of.theirs)
    UNION
    SELECT n.id FROM notification n, unnest(names_of(notifications_of.recipient_id)) name
    WHERE n.event_id = ANY (notifications_of.named) AND n.recipient_id IS NULL AND bare_channel(name) IS NOT NULL
      AND coalesce(comparable_name(n.channel || ':' || n.address) = name,
                   comparable_name(n.recipient) = masked_name(name))
$$;
