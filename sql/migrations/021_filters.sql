-- Functions are kept by name, which outlives a dump or an upgrade.
CREATE TABLE event_filter (
    app text NOT NULL REFERENCES app ON DELETE CASCADE,
    name identifier NOT NULL,
    type text,
    function text NOT NULL,
    owner text NOT NULL,
    PRIMARY KEY (app, name),
    FOREIGN KEY (app, type) REFERENCES event_type ON DELETE CASCADE
);

CREATE TABLE last_check (
    app text NOT NULL,
    type text NOT NULL,
    function text NOT NULL,
    owner text NOT NULL,
    PRIMARY KEY (app, type),
    FOREIGN KEY (app, type) REFERENCES event_type ON DELETE CASCADE
);

-- The calls of a function that were cancelled since it last answered.
CREATE TABLE function_hang (
    function text NOT NULL,
    app text NOT NULL,
    type text NOT NULL,
    at timestamptz NOT NULL
);

-- The event whose call was cancelled last. A sequence, so that it outlasts a batch that is rolled back.
CREATE UNLOGGED SEQUENCE last_hung_event;

INSERT INTO reason VALUES
    ('filtered',         'One of the app''s filters stopped the event. The detail has its reason.'),
    ('no_longer_needed', 'The event type''s last check stopped it. The detail has its reason.'),
    ('check_error',      'The event type''s last check raised an error. It can be replayed.'),
    ('filter_blocked',   'A filter or last check met a lock, or is resting after calls that hung. It is asked again shortly.');
