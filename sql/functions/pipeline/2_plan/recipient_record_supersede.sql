-- A new code or reset link makes the one that has not gone out yet useless. One with another dedup_key, such as an
-- invitation to another team, is about something else.
CREATE OR REPLACE FUNCTION recipient_record_60_supersede_secrets(event_ids bigint[], candidates candidate[],
                                                                 at timestamptz)
RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    with_secrets bigint[] := ARRAY(SELECT e.id FROM tidings.event e WHERE e.id = ANY (event_ids) AND e.has_secrets);
BEGIN
    PERFORM withdraw(ARRAY(
        SELECT older.id
        FROM (SELECT n.app, n.tenant, n.type, n.recipient, n.recipient_id IS NULL AS is_bare,
                     CASE WHEN n.recipient_id IS NULL THEN n.address END AS address,
                     (SELECT e.dedup_key FROM tidings.event e WHERE e.id = n.event_id), max(n.id) AS id
              FROM notification n WHERE n.event_id = ANY (with_secrets) AND n.settled_at IS NULL
                AND n.relation <> 'endpoint'  -- it hears of everyone's
              GROUP BY 1, 2, 3, 4, 5, 6, 7) newer
        CROSS JOIN LATERAL (
            SELECT n.id, n.event_id, n.app, n.tenant, n.type, n.settled_at FROM notification n
            WHERE NOT newer.is_bare AND n.recipient = newer.recipient
            UNION ALL
            SELECT n.id, n.event_id, n.app, n.tenant, n.type, n.settled_at
            FROM rows_of_address(newer.recipient, newer.address) n
            WHERE newer.is_bare AND n.address = newer.address OFFSET 0) older
        WHERE older.id < newer.id AND older.settled_at IS NULL AND older.app = newer.app
          AND same_tenant(older.tenant, newer.tenant) AND older.type = newer.type
          AND newer.dedup_key IS NOT DISTINCT FROM (SELECT e.dedup_key FROM tidings.event e
                                                    WHERE e.id = older.event_id)), 'superseded');
END
$$;
