-- Equal for events that would fold, and seldom for others.
CREATE FUNCTION likeness(dedup_key text, data jsonb, recipients text[]) RETURNS bigint
LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended(coalesce(dedup_key, data::text), hash_array(recipients)) $$;

-- No foreign key and no unique caller-chosen key: either would make callers wait for each other.
-- The accept trigger does the checking.
CREATE TABLE tidings.event (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    app text NOT NULL,
    type text NOT NULL,
    -- The default lets the trigger tell recipients that were left out, which can publish, from a
    -- null, which never does.
    recipients text[] DEFAULT '{default:}',
    data jsonb,
    idempotency_key text,
    dedup_key text,
    state text,
    urgency text,
    mode text,
    relation text,
    send_at timestamptz,
    expires_at timestamptz,
    trace_id text,
    link text,
    exclude text[],
    scope text,
    thread_key text,
    attachments jsonb,
    reply_to text,

    category text NOT NULL,
    class text NOT NULL,
    priority priority NOT NULL,
    -- A default is evaluated as the inserting role, which a definer trigger cannot see.
    sent_by text NOT NULL DEFAULT current_user,
    created_at timestamptz NOT NULL,
    payload_bytes integer NOT NULL,
    has_secrets boolean NOT NULL,
    campaign_id bigint,
    template_id integer,
    status text NOT NULL,
    reason text,
    detail text,
    due_at timestamptz,
    cancelled_at timestamptz,
    summary_of bigint,
    repeats integer
);
CREATE INDEX event_waiting ON tidings.event (due_at) WHERE status = 'waiting';
CREATE INDEX event_pending_by_idempotency_key ON tidings.event (idempotency_key, app, id)
    WHERE status = 'pending' AND idempotency_key IS NOT NULL;
CREATE INDEX event_pending_by_dedup_key ON tidings.event (dedup_key, app, id)
    WHERE status = 'pending' AND dedup_key IS NOT NULL;
CREATE INDEX event_muted ON tidings.event (id) WHERE status = 'waiting' AND reason = 'muted';
CREATE INDEX event_folded ON tidings.event (detail, id) WHERE reason = 'folded';
CREATE INDEX event_pending_with_state ON tidings.event (id) WHERE status = 'pending' AND state IS NOT NULL;
-- On id + 0, so that no plan walks the primary key to get this order.
CREATE INDEX event_over_limit ON tidings.event (status, app, type, (id + 0))
    WHERE reason = 'rate_limited' AND status IN ('waiting', 'pending');
CREATE INDEX event_over_limit_by_key ON tidings.event (dedup_key, app, id)
    WHERE reason = 'rate_limited' AND status = 'waiting' AND state IS NOT NULL;
CREATE INDEX event_over_limit_by_likeness ON tidings.event (likeness(dedup_key, data, recipients))
    WHERE reason = 'rate_limited' AND status = 'waiting' AND state IS NULL;
-- An event enters this when it is planned, so callers do not pay for it, nor do events without a key.
CREATE INDEX event_by_any_key ON tidings.event
    USING gin (array_remove(ARRAY[hashtext(idempotency_key), hashtext(dedup_key), hashtext(trace_id)], NULL))
    WITH (gin_pending_list_limit = 256)
    WHERE status <> 'pending' AND coalesce(idempotency_key, dedup_key, trace_id) IS NOT NULL;

GRANT INSERT (app, type, recipients, data, idempotency_key, dedup_key, state, urgency, mode, relation,
              send_at, expires_at, trace_id, link, exclude, scope, thread_key, attachments, reply_to)
    ON tidings.event TO tidings_producer, tidings_admin, tidings_api;

CREATE TABLE event_secret (
    event_id bigint PRIMARY KEY,
    secrets jsonb NOT NULL
);

CREATE TABLE attachment (
    event_id bigint NOT NULL,
    position integer NOT NULL,
    filename text NOT NULL,
    content_type text NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (event_id, position)
);

CREATE TABLE idempotency_key (
    key text NOT NULL,
    app text NOT NULL,
    event_id bigint NOT NULL,
    PRIMARY KEY (key, app)
);

-- 1 while the planner sleeps. A sequence, because callers must read and reset it without locks.
CREATE UNLOGGED SEQUENCE planner_asleep MINVALUE 0;

DO $$
DECLARE
    queue text;
BEGIN
    FOR queue IN SELECT 'tidings_plan_' || unnest(enum_range(NULL::priority)) LOOP
        PERFORM pgmq.create(queue);
        -- These queues are read in the order of ids, so every caller would write to this index in vain.
        EXECUTE format('DROP INDEX IF EXISTS pgmq.%I', 'q_' || queue || '_vt_idx');
    END LOOP;
END
$$;
