CREATE OR REPLACE FUNCTION tidings.send(
    app text, type text, recipients text[] DEFAULT '{default:}', data jsonb DEFAULT '{}',
    idempotency_key text DEFAULT NULL, dedup_key text DEFAULT NULL, state text DEFAULT NULL, urgency text DEFAULT NULL,
    mode text DEFAULT NULL, relation text DEFAULT NULL, send_at timestamptz DEFAULT NULL,
    expires_at timestamptz DEFAULT NULL, trace_id text DEFAULT NULL, link text DEFAULT NULL,
    exclude text[] DEFAULT NULL, scope text DEFAULT NULL, thread_key text DEFAULT NULL, attachments jsonb DEFAULT NULL,
    reply_to text DEFAULT NULL
) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    event_id bigint;
BEGIN
    INSERT INTO tidings.event AS e (
        app, type, recipients, data, idempotency_key, dedup_key, state, urgency, mode, relation, send_at, expires_at,
        trace_id, link, exclude, scope, thread_key, attachments, reply_to, sent_by)
    VALUES (
        app, type, recipients, data, idempotency_key, dedup_key, state, urgency, mode, relation, send_at, expires_at,
        trace_id, link, exclude, scope, thread_key, attachments, reply_to,
        coalesce(nullif(current_setting('role'), 'none'), session_user))
    RETURNING e.id INTO event_id;
    RETURN event_id;
END
$$;
COMMENT ON FUNCTION tidings.send IS
    'Inserts an event and returns its id. The arguments are the columns of tidings.event.';
GRANT EXECUTE ON FUNCTION tidings.send TO tidings_producer, tidings_admin, tidings_api;
