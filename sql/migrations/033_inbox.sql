-- Only the functions in inbox/store/ touch entries and heads. Neither has a foreign key, which would cost a
-- trigger call for each row.

-- An entry carries a number for its app, so that its size does not follow the app's name.
CREATE TABLE inbox_app (
    app text PRIMARY KEY,
    id integer GENERATED ALWAYS AS IDENTITY
);
ALTER TABLE inbox_app ENABLE ROW LEVEL SECURITY;

-- Half full, so that a message to everyone can update every row in place.
CREATE TABLE inbox_head (
    recipient_id bigint NOT NULL,
    app_id integer NOT NULL,
    last_seq integer NOT NULL,
    last_at timestamptz NOT NULL,
    watermark integer NOT NULL,
    keys int8range NOT NULL,  -- spans every key ever appended, so a key above it is new
    PRIMARY KEY (recipient_id, app_id)
) WITH (fillfactor = 50);

-- One partition for each day in UTC.
CREATE TABLE inbox_entry (
    recipient_id bigint NOT NULL,
    app_id integer NOT NULL,
    seq integer NOT NULL,
    key bigint NOT NULL,
    text_id bigint NOT NULL,
    created_at timestamptz NOT NULL
) PARTITION BY RANGE (created_at);
CREATE INDEX inbox_entry_in_order ON inbox_entry (recipient_id, app_id, seq);

-- What is older is gone for readers, even while a dump still keeps its partition from being dropped.
CREATE TABLE inbox_horizon (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    kept_from timestamptz NOT NULL DEFAULT '-infinity'
);
INSERT INTO inbox_horizon DEFAULT VALUES;

CREATE TYPE inbox_item AS (recipient_id bigint, key bigint, text_id bigint);
CREATE TYPE inbox_place AS (recipient_id bigint, key bigint, text_id bigint, seq integer);

INSERT INTO error_code VALUES
    ('TD080', 'cursor_expired', 410, 'Inbox entries after this cursor have passed their retention.');

CREATE TABLE inbox_retention (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    keep interval NOT NULL DEFAULT '30 days'
        CONSTRAINT inbox_retention_is_1_to_400_days CHECK (keep BETWEEN '1 day' AND '400 days')
);
INSERT INTO inbox_retention DEFAULT VALUES;

-- Only for event types that differ from the default.
CREATE TABLE inbox_rule (
    app text NOT NULL,
    type text NOT NULL,
    shared_read boolean NOT NULL,
    read_acknowledges boolean NOT NULL,
    PRIMARY KEY (app, type),
    FOREIGN KEY (app, type) REFERENCES event_type ON DELETE CASCADE
);

-- Locked by whoever changes a recipient's marks. It is apart from the head so that no append waits for a reader.
CREATE TABLE inbox_reader (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    app text NOT NULL,
    changes bigint NOT NULL DEFAULT 1,
    PRIMARY KEY (recipient_id, app)
);

-- A run of entries that were read, or archived, at one moment. Runs of one kind never overlap.
CREATE TABLE inbox_mark (
    recipient_id bigint NOT NULL,
    app text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('read', 'archived')),
    seqs int8range NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (recipient_id, app, kind, seqs),
    FOREIGN KEY (recipient_id, app) REFERENCES inbox_reader ON DELETE CASCADE
);

-- An entry whose read state belongs to a group.
CREATE TABLE inbox_share (
    recipient_id bigint NOT NULL,
    app text NOT NULL,
    seq bigint NOT NULL,
    event_id bigint NOT NULL,
    group_name text NOT NULL,
    PRIMARY KEY (recipient_id, app, seq)
);
CREATE INDEX inbox_share_by_event ON inbox_share (event_id);

CREATE TABLE inbox_group_mark (
    event_id bigint NOT NULL,
    group_name text NOT NULL,
    read_at timestamptz,
    changes integer NOT NULL DEFAULT 1,
    PRIMARY KEY (event_id, group_name)
);

CREATE TABLE inbox_server (
    app text NOT NULL REFERENCES app,
    role text NOT NULL,
    PRIMARY KEY (app, role)
);

CREATE TABLE inbox_origin (
    app text NOT NULL REFERENCES app,
    origin text NOT NULL,
    PRIMARY KEY (app, origin)
);

CREATE TABLE inbox_token (
    hash bytea PRIMARY KEY,
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    app text NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX inbox_token_by_recipient ON inbox_token (recipient_id);
CREATE INDEX inbox_token_by_expiry ON inbox_token (expires_at);

CREATE TYPE tidings.inbox_entry AS (
    seq bigint,
    notification_id bigint,
    event_id bigint,
    type text,
    category text,
    subject text,
    body text,
    link text,
    data jsonb,
    created_at timestamptz,
    read_at timestamptz,
    archived_at timestamptz,
    shared_with text
);
COMMENT ON TYPE tidings.inbox_entry IS
    'A message in an inbox. data holds the keys that its event type requires. shared_with is the group that shares its read state.';
