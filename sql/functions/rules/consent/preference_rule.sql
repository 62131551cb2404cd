-- The order of precedence. The narrowest choice wins. Between one for the channel and one for the
-- scope, off wins, and otherwise the scope's.
CREATE OR REPLACE FUNCTION stated_frequency(recipient_id bigint, app text, category text, channel text, scope text)
RETURNS TABLE (frequency text)
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT p.frequency FROM tidings_private.preference p
    WHERE p.recipient_id = $1 AND p.app = $2 AND p.category = $3 AND coalesce(p.channel = $4, p.channel IS NULL)
      AND CASE WHEN p.scope IS NULL THEN true ELSE p.scope = $5 END
    ORDER BY num_nulls(p.channel, p.scope), p.frequency <> 'off', p.scope IS NULL LIMIT 1
$$;

-- What the recipient asked for, before any floor.
CREATE OR REPLACE FUNCTION stated_refusal(recipient_id bigint, app text, category text, channel text, scope text)
RETURNS TABLE (reason text)
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT said.reason
    FROM (SELECT CASE
        WHEN (SELECT s.frequency FROM tidings_private.stated_frequency($1, $2, $3, $4, $5) s) = 'off' THEN 'opted_out'
        WHEN (SELECT l.intensity < (SELECT c.intensity FROM tidings_private.channel c WHERE c.name = $4)
              FROM tidings_private.intensity_limit l WHERE l.recipient_id = $1 AND l.app = $2 AND l.category = $3)
            THEN 'above_intensity'
        END AS reason OFFSET 0) said
    WHERE said.reason IS NOT NULL
$$;

CREATE OR REPLACE FUNCTION preference_refusal(recipient_id bigint, app text, category text, channel text, scope text)
RETURNS TABLE (reason text)
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT s.reason FROM tidings_private.stated_refusal($1, $2, $3, $4, $5) s
    WHERE CASE WHEN s.reason IS NULL THEN false  -- keeps the rest from being tested first, for everyone
               WHEN (SELECT c.floor FROM tidings_private.category_choices c WHERE c.app = $2 AND c.category = $3)
                   THEN NOT tidings_private.floor_binds($1, $2, $3)
                        OR $4 IS DISTINCT FROM tidings_private.floor_channel($1, $2, $3, $5)
               ELSE true END
$$;

CREATE OR REPLACE FUNCTION slower(one text, other text) RETURNS text
LANGUAGE sql IMMUTABLE
AS $$ SELECT CASE WHEN 'weekly' IN ($1, $2) THEN 'weekly' WHEN 'daily' IN ($1, $2) THEN 'daily' ELSE 'realtime' END $$;

-- Always one row: off, or the slower of the recipient's choice and the category's frequency.
CREATE OR REPLACE FUNCTION effective_frequency(recipient_id bigint, app text, category text, channel text, scope text)
RETURNS TABLE (frequency text)
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT CASE WHEN EXISTS (SELECT FROM tidings_private.preference_refusal($1, $2, $3, $4, $5)) THEN 'off'
                ELSE tidings_private.slower(given.stated, given.usual) END
    FROM (SELECT (SELECT s.frequency FROM tidings_private.stated_frequency($1, $2, $3, $4, $5) s),
                 (SELECT c.frequency FROM tidings_private.category_choices c WHERE c.app = $2 AND c.category = $3)
          OFFSET 0) given (stated, usual)
    OFFSET 0
$$;

CREATE OR REPLACE FUNCTION address_digest(address text) RETURNS text
LANGUAGE sql STABLE
AS $$ SELECT left(encode(sha256(convert_to(lower($1), 'UTF8')), 'hex'), 32) $$;

CREATE OR REPLACE FUNCTION address_refusal(app text, category text, address text) RETURNS TABLE (reason text)
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT 'opted_out' FROM tidings_private.address_opt_out o
    WHERE o.app = $1 AND o.category = $2 AND o.digest = tidings_private.address_digest($3)
      AND NOT EXISTS (SELECT FROM tidings_private.category_choices c WHERE c.app = $1 AND c.category = $2 AND c.floor)
$$;

CREATE OR REPLACE FUNCTION has_preferences(app text, category text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off AS $$
BEGIN
    -- Expecting an early match, the planner would read a whole table to learn that there is none.
    RETURN EXISTS (SELECT FROM preference p WHERE p.app = $1 AND p.category = $2)
        OR EXISTS (SELECT FROM intensity_limit l WHERE l.app = $1 AND l.category = $2)
        OR EXISTS (SELECT FROM address_opt_out o WHERE o.app = $1 AND o.category = $2);
END
$$;

-- At least those of a batch who have chosen anything at all, so that the rest skip the rule. The ids of a
-- large audience are close together, and one scan of their range costs less than a probe for each.
CREATE OR REPLACE FUNCTION choosers_among(recipient_ids bigint[]) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off
SET enable_bitmapscan = off AS $$
DECLARE
    lowest bigint;
    highest bigint;
BEGIN
    SELECT min(id), max(id) INTO lowest, highest FROM (SELECT unnest(recipient_ids)) given (id);
    IF highest - lowest < 2 * cardinality(recipient_ids) THEN
        RETURN QUERY SELECT p.recipient_id FROM preference p WHERE p.recipient_id BETWEEN lowest AND highest;
        RETURN QUERY SELECT l.recipient_id FROM intensity_limit l WHERE l.recipient_id BETWEEN lowest AND highest;
    ELSE
        RETURN QUERY SELECT p.recipient_id FROM preference p WHERE p.recipient_id = ANY (recipient_ids);
        RETURN QUERY SELECT l.recipient_id FROM intensity_limit l WHERE l.recipient_id = ANY (recipient_ids);
    END IF;
END
$$;

-- False when everything in this category is realtime or off.
CREATE OR REPLACE FUNCTION has_frequencies(app text, category text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off AS $$
BEGIN
    RETURN EXISTS (SELECT FROM category_choices c WHERE c.app = $1 AND c.category = $2 AND c.frequency <> 'realtime')
        OR EXISTS (SELECT FROM preference p WHERE p.app = $1 AND p.category = $2 AND p.frequency IN ('daily', 'weekly'));
END
$$;
