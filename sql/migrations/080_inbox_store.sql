-- Only the functions in inbox/store/ touch entries and heads. Neither has a foreign key, which would cost a
-- trigger call for each row.

-- An entry carries a number for its app, so that its size does not follow the app's name.
CREATE TABLE inbox_app (
    app text PRIMARY KEY,
    id integer GENERATED ALWAYS AS IDENTITY
);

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
