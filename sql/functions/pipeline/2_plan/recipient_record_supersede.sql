-- A new code or reset link makes the one that has not gone out yet useless.
CREATE OR REPLACE FUNCTION recipient_record_60_supersede_secrets(event_ids bigint[], candidates candidate[],
                                                                 at timestamptz)
RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    with_secrets bigint[] := ARRAY(SELECT e.id FROM tidings.event e WHERE e.id = ANY (event_ids) AND e.has_secrets);
BEGIN
    IF with_secrets <> '{}' THEN
        PERFORM withdraw(ARRAY(
            SELECT older.id
            FROM notification newer
            JOIN notification older ON older.recipient = newer.recipient AND older.id < newer.id
            WHERE newer.event_id = ANY (with_secrets) AND newer.settled_at IS NULL AND older.settled_at IS NULL
              AND older.app = newer.app AND older.type = newer.type
              AND (newer.recipient_id IS NOT NULL OR older.address = newer.address)), 'superseded');
    END IF;
END
$$;
