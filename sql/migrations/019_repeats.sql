CREATE TABLE folding (
    app text NOT NULL,
    category text NOT NULL,
    period duration NOT NULL,
    PRIMARY KEY (app, category),
    FOREIGN KEY (app, category) REFERENCES category ON DELETE CASCADE
);

-- The state of what an app's dedup_key names.
CREATE TABLE key_state (
    key bytea PRIMARY KEY,
    state text NOT NULL,
    since_event_id bigint NOT NULL,
    latest_event_id bigint NOT NULL
);
CREATE INDEX key_state_by_event ON key_state (latest_event_id);

-- The event that told an audience something. It stands for its repeats until its folding window
-- or its state ends.
CREATE TABLE repeat_key (
    event_id bigint NOT NULL,
    until timestamptz,
    rank smallint NOT NULL,
    key bytea PRIMARY KEY,
    state_key bytea  -- no foreign key, which would cost every folding event a trigger call
);
CREATE INDEX repeat_key_by_end ON repeat_key (until) WHERE until IS NOT NULL;
CREATE INDEX repeat_key_by_state ON repeat_key (state_key) WHERE state_key IS NOT NULL;

-- Events that have had repeats, and await their summary.
CREATE TABLE open_fold (
    event_id bigint PRIMARY KEY,
    key bytea NOT NULL,
    closes_at timestamptz NOT NULL
);
CREATE INDEX open_fold_by_end ON open_fold (closes_at);

-- The notifications of a state that are not final yet. A line is one key at one contact.
CREATE TABLE state_message (
    notification_id bigint PRIMARY KEY,
    event_id bigint NOT NULL,
    state_key bytea NOT NULL,
    line bytea NOT NULL,
    state text NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX state_message_in_line ON state_message (line, notification_id);
CREATE INDEX state_message_by_key ON state_message (state_key);

INSERT INTO reason VALUES
    ('folded',          'It repeats an event within the category''s window, and is counted in that one''s summary.'),
    ('state_unchanged', 'Its dedup_key was in this state already, and these recipients have been told.'),
    ('key_order',       'It waits for an earlier state of its dedup_key to reach the same contact.');
