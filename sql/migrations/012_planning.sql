-- What a gate or a check says of an event or a notification that it stops.
CREATE TYPE ruling AS (id bigint, status text, reason text, detail text, due_at timestamptz);

-- A batch after some gates or checks.
CREATE TYPE screening AS (passed bigint[], stopped ruling[]);

-- Someone whom an event names. kind: user, address, or the kind of set that turned out empty.
CREATE TYPE target AS (kind text, recipient text, recipient_id bigint);

CREATE TYPE audience AS (event_id bigint, targets target[]);

-- A notification to be. Ids count from 1 within a batch, a recipient's earliest contact first.
CREATE TYPE candidate AS (
    id bigint,
    event_id bigint,
    app text,
    category text,
    recipient text,
    recipient_id bigint,
    contact_id bigint,
    channel text,
    address text,
    relation text,
    mode text,
    status text,
    reason text,
    detail text,
    due_at timestamptz,
    step integer,  -- in an escalation: see chain_message
    joins integer
);

-- A null field leaves the candidate's as it is. The status `dropped` removes it without a record.
CREATE TYPE candidate_ruling AS (
    id bigint, status text, reason text, detail text, due_at timestamptz, relation text, mode text
);

-- The parts of a large audience that are still to be planned.
CREATE TABLE fanout (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    event_id bigint NOT NULL,
    app text NOT NULL,
    dedup_key text,
    priority priority NOT NULL,
    targets target[],  -- null until the audience has been written down
    set_aside boolean NOT NULL DEFAULT false
);
ALTER TABLE fanout ALTER targets SET STORAGE EXTERNAL;
CREATE INDEX fanout_in_turn ON fanout (priority, event_id, id) WHERE NOT set_aside;
CREATE INDEX fanout_by_event ON fanout (event_id);
CREATE INDEX fanout_by_key ON fanout (dedup_key, app, event_id) WHERE dedup_key IS NOT NULL;

INSERT INTO reason VALUES
    ('scheduled',           'The event waits for its send_at.'),
    ('duplicate',           'An earlier event of the app has the same idempotency_key.'),
    ('cancelled',           'The event was cancelled before this went out.'),
    ('plan_error',          'Planning raised an error. The event is set aside until it is replayed.'),
    ('unknown_recipient',   'The app''s directory has no recipient with this id.'),
    ('empty_audience',      'The group or list named has nobody in it, or does not exist.'),
    ('excluded',            'The event lists this recipient under exclude.'),
    ('no_contact',          'The recipient has no active contact on any channel of the event type.'),
    ('channel_not_allowed', 'The bare address is on a channel that the event type does not use.'),
    ('above_urgency',       'The channel is more intrusive than the event''s urgency allows.'),
    ('opted_out',           'The recipient switched this category off on this channel.');
