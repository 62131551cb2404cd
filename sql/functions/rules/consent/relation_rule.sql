CREATE OR REPLACE FUNCTION relations_of(recipient_id bigint, app text, category text)
RETURNS TABLE (relation text, channel text, mode text, rank integer, id bigint)
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT 'subscription', s.channel, s.mode::text, 1, s.id FROM tidings_private.subscription s
    WHERE s.recipient_id = $1 AND s.app = $2 AND s.category = $3
    UNION ALL
    SELECT 'enrollment', e.channel, e.mode::text, 2, e.id FROM tidings_private.enrollment e
    WHERE e.recipient_id = $1 AND e.app = $2 AND e.category = $3
    UNION ALL
    SELECT 'enrollment', g.channel, g.mode::text, 3, g.id FROM tidings_private.group_enrollment g
    WHERE g.app = $2 AND g.category = $3 AND EXISTS (
        SELECT FROM tidings_private.member m
        WHERE m.recipient_id = $1 AND m.app = $2 AND m.group_name = g.group_name OFFSET 0)
$$;

-- The relation that covers a channel (null: any), the recipient's own first. wanted asks for one kind.
CREATE OR REPLACE FUNCTION relation_on(recipient_id bigint, app text, category text, channel text, wanted text)
RETURNS TABLE (relation text)
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT r.relation FROM tidings_private.relations_of($1, $2, $3) r
    WHERE coalesce(r.channel = $4, true) AND coalesce(r.relation = $5, true)
    ORDER BY r.rank LIMIT 1
$$;

CREATE OR REPLACE FUNCTION suits_promotion(channel text) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT $1 IN ('email', 'inbox', 'webhook') $$;

-- relation: what the message rests on, which must still hold.
CREATE OR REPLACE FUNCTION relation_refusal(recipient_id bigint, app text, category text, channel text, relation text)
RETURNS TABLE (reason text)
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT said.reason
    FROM (SELECT CASE
        WHEN CASE WHEN $5 IN ('subscription', 'enrollment')
                      THEN NOT EXISTS (SELECT FROM tidings_private.relation_on($1, $2, $3, $4, $5))
                  WHEN (SELECT c.opt_in FROM tidings_private.category_choices c WHERE c.app = $2 AND c.category = $3)
                      THEN NOT EXISTS (SELECT FROM tidings_private.relation_on($1, $2, $3, $4, NULL)) END
            THEN 'no_relation'
        WHEN CASE WHEN tidings_private.suits_promotion($4) OR $4 IS NULL THEN false
                  WHEN $4 = 'rss' OR (SELECT c.class = 'promotional' FROM tidings_private.category c
                                      WHERE c.app = $2 AND c.name = $3)
                      THEN NOT EXISTS (SELECT FROM tidings_private.subscription s
                                       WHERE s.recipient_id = $1 AND s.app = $2 AND s.category = $3
                                         AND coalesce(s.channel = $4, $4 = 'rss') OFFSET 0) END
            THEN 'needs_subscription'
        END AS reason OFFSET 0) said
    WHERE said.reason IS NOT NULL
$$;

-- False when everyone in this category rests on the default, on any of its channels.
CREATE OR REPLACE FUNCTION has_relation_rules(app text, category text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off AS $$
BEGIN
    RETURN EXISTS (SELECT FROM category c
                   WHERE c.app = $1 AND c.name = $2 AND (c.class = 'promotional' OR 'rss' = ANY (c.channels)))
        OR EXISTS (SELECT FROM category_choices c WHERE c.app = $1 AND c.category = $2 AND c.opt_in)
        OR EXISTS (SELECT FROM subscription s WHERE s.app = $1 AND s.category = $2)
        OR EXISTS (SELECT FROM enrollment e WHERE e.app = $1 AND e.category = $2)
        OR EXISTS (SELECT FROM group_enrollment g WHERE g.app = $1 AND g.category = $2);
END
$$;
