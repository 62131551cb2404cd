-- The row outlives delete_callback, so that what was already on its way can still be stopped.
CREATE TABLE callback (
    app text PRIMARY KEY REFERENCES app,
    is_on boolean NOT NULL,
    url text,  -- null: the app only reads its stream
    secret text,
    CONSTRAINT callback_has_a_secret_exactly_with_a_url CHECK ((url IS NULL) = (secret IS NULL)),
    CONSTRAINT deleted_callback_has_no_url CHECK (is_on OR url IS NULL)
);

-- A stream like `audit`: a row gets its seq after commit.
CREATE TABLE callback_item (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    seq bigint,
    at timestamptz NOT NULL,
    recipient_id bigint,
    notification_id bigint,
    carrier_id bigint,  -- the event that takes it to the URL
    app text NOT NULL,
    type text NOT NULL,
    idempotency_key text,
    trace_id text,
    data jsonb NOT NULL
);
CREATE SEQUENCE callback_seq;
CREATE INDEX callback_item_unnumbered ON callback_item (id) WHERE seq IS NULL;
CREATE UNIQUE INDEX callback_item_in_order ON callback_item (app, seq) WHERE seq IS NOT NULL;
CREATE INDEX callback_item_by_recipient ON callback_item (recipient_id) WHERE recipient_id IS NOT NULL;
-- Providers repeat their receipts.
CREATE UNIQUE INDEX one_callback_a_result ON callback_item (notification_id, (data ->> 'status'), (data ->> 'replays'))
    WHERE notification_id IS NOT NULL;

-- The last seq that has expired, so that a reader who fell behind is told.
CREATE TABLE callback_horizon (
    app text PRIMARY KEY,
    seq bigint NOT NULL
);

INSERT INTO template (type, version, document)
VALUES ('tidings.callback', 0, '{"subject": "{{ event.data.type }}", "body": "{{ event.data.id }}"}');

INSERT INTO reason VALUES ('callback_deleted', 'The app deleted its callback URL before this went out.');
