-- The text of inbox and RSS notifications, kept once however many recipients it has.
CREATE TABLE filed_text (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    event_id bigint NOT NULL,
    recipient_id bigint,  -- while it has only one, whose erasure then takes it along
    filed_on date NOT NULL,  -- the last day on which it was used, in UTC
    is_public boolean NOT NULL,
    outlived_event boolean NOT NULL DEFAULT false,
    digest bytea NOT NULL,
    app text NOT NULL,
    type text NOT NULL,
    category text NOT NULL,
    link text,
    data jsonb NOT NULL,  -- the keys that the event type requires
    subject text NOT NULL,
    body text NOT NULL,
    UNIQUE (event_id, digest)
);
CREATE INDEX filed_text_by_recipient ON filed_text (recipient_id) WHERE recipient_id IS NOT NULL;
CREATE INDEX filed_text_public ON filed_text (app, category, id) WHERE is_public;
CREATE INDEX filed_text_outlived ON filed_text (filed_on) WHERE outlived_event;

-- What a worker made of a text, and the notifications that share it.
CREATE TYPE rendition AS (ids bigint[], template_id integer, subject text, body text, error text);

-- A notification that may be filed, and the place of its rendition in the batch.
CREATE TYPE filing AS (id bigint, event_id bigint, recipient_id bigint, place integer);

CREATE TYPE wanted_text AS (event_id bigint, recipient_id bigint, digest bytea, subject text, body text);

DO $$ BEGIN PERFORM pgmq.create('tidings_file_' || p) FROM unnest(enum_range(NULL::priority)) p; END $$;
