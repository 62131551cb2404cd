-- Waits for a batch that is being delivered, whose entry the next steps would not see, and holds back any other.
CREATE OR REPLACE FUNCTION erase_79_stop_inbox_delivery(recipient_id bigint) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    SELECT count(*) FROM (
        SELECT FROM notification n
        WHERE n.recipient = (SELECT r.external_id FROM recipient r
                             WHERE r.id = erase_79_stop_inbox_delivery.recipient_id)
          AND n.recipient_id = erase_79_stop_inbox_delivery.recipient_id
          AND is_pull_channel(n.channel) AND n.settled_at IS NULL
        ORDER BY n.id FOR UPDATE) held
$$;

CREATE OR REPLACE FUNCTION erase_81_inbox_texts(recipient_id bigint) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    DELETE FROM inbox_share s WHERE s.recipient_id = erase_81_inbox_texts.recipient_id;
    WITH gone AS (DELETE FROM stored_text t WHERE t.recipient_id = erase_81_inbox_texts.recipient_id
                  RETURNING t.event_id)
    SELECT forget_shares(array_agg(event_id)) FROM gone;
$$;

CREATE OR REPLACE FUNCTION export_80_inbox(recipient_id bigint) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT jsonb_build_object('inbox', coalesce(
        jsonb_agg(to_jsonb(e) || jsonb_build_object('app', a.name) ORDER BY a.name, e.seq), '[]'))
    FROM app a, whole_inbox(export_80_inbox.recipient_id, a.name) e
$$;
