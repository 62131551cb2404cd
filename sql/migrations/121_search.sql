-- An event enters this when it is planned, so callers do not pay for it, nor do events without a key.
CREATE INDEX event_by_any_key ON tidings.event
    USING gin (array_remove(ARRAY[hashtext(idempotency_key), hashtext(dedup_key), hashtext(trace_id)], NULL))
    WITH (gin_pending_list_limit = 256)
    WHERE status <> 'pending' AND coalesce(idempotency_key, dedup_key, trace_id) IS NOT NULL;
