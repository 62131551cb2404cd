-- One row a version. A row never changes, so a notification pins its text by id.
CREATE TABLE template (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    app text REFERENCES app,  -- null: built in
    type text NOT NULL,
    version integer NOT NULL,
    document jsonb NOT NULL,
    layout text,
    -- Attributes are copied to a notification only where its text can depend on them.
    is_personal boolean NOT NULL
        GENERATED ALWAYS AS (strpos(document::text || coalesce(layout, ''), 'recipient') > 0) STORED,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE NULLS NOT DISTINCT (app, type, version)
);

INSERT INTO template (type, version, document) VALUES ('default', 0, jsonb_build_object(
    'subject', $${{ event.type | replace('_', ' ') | capitalize }}$$,
    'body', E'{% for key, value in event.data | dictsort %}- {{ key }}: {{ value }}\n{% endfor %}\n{{ link }}'));
