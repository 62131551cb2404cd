-- All that a message's text depends on besides its data. A row never changes, so a notification
-- pins its text by id. Saving makes a new version; a new layout or sender, a new edition of it.
CREATE TABLE template (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    app text REFERENCES app,  -- null: built in
    type text NOT NULL,       -- an app's edition of a built-in has a colon before the name
    version integer NOT NULL,
    edition integer NOT NULL DEFAULT 1,
    document jsonb NOT NULL,
    layout text,
    sender text,
    restores integer,
    -- Attributes are copied to a notification only where its text can depend on them.
    is_personal boolean NOT NULL
        GENERATED ALWAYS AS (strpos(document::text || coalesce(layout, ''), 'recipient') > 0) STORED,
    created_at timestamptz NOT NULL DEFAULT now(),
    created_by text,
    UNIQUE NULLS NOT DISTINCT (app, type, version, edition)
);

INSERT INTO template (type, version, document) VALUES ('default', 0, jsonb_build_object(
    'subject', $${{ event.type | replace('_', ' ') | capitalize }}$$,
    'body', E'{% for key, value in event.data | dictsort %}- {{ key }}: {{ value }}\n{% endfor %}\n\n{{ event.link }}'));

CREATE TABLE email_setting (
    app text PRIMARY KEY REFERENCES app,
    layout text
        CONSTRAINT layout_is_at_most_256_kb CHECK (octet_length(layout) <= 262144)
        CONSTRAINT layout_prints_content CHECK (layout ~ '\{\{[-+]?\s*content\M'),
    sender text
);

CREATE TABLE sample (
    app text NOT NULL,
    type text NOT NULL,
    data jsonb NOT NULL,
    PRIMARY KEY (app, type),
    FOREIGN KEY (app, type) REFERENCES event_type ON DELETE CASCADE
);
