CREATE TYPE chain_step AS (channels text[], wait interval, recipients text[]);

-- How a category or an event type escalates. An event type's own policy comes first.
CREATE TABLE escalation_policy (
    app text NOT NULL,
    category text,
    type text,
    steps chain_step[],  -- null: climb through the channels
    wait duration NOT NULL,
    max_steps integer NOT NULL CONSTRAINT max_steps_is_1_to_10 CHECK (max_steps BETWEEN 1 AND 10),
    recovery_states text[] NOT NULL,
    CONSTRAINT one_escalation_policy UNIQUE NULLS NOT DISTINCT (app, category, type),
    CHECK (num_nonnulls(category, type) = 1),
    FOREIGN KEY (app, category) REFERENCES category ON DELETE CASCADE,
    FOREIGN KEY (app, type) REFERENCES event_type ON DELETE CASCADE
);

-- The escalation of one event.
CREATE TABLE chain (
    event_id bigint PRIMARY KEY,
    app text NOT NULL,
    dedup_key text,
    state text,
    recovery_states text[] NOT NULL,
    waits interval[] NOT NULL,  -- after each step
    step integer NOT NULL,
    status text NOT NULL DEFAULT 'open'
        CHECK (status IN ('open', 'acknowledged', 'unanswered', 'recovered', 'superseded', 'cancelled')),
    started_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,  -- when the present step's wait ends
    ended_at timestamptz,
    acknowledged_at timestamptz,
    acknowledged_by text,
    acknowledged_via text,
    acknowledger_id bigint REFERENCES recipient ON DELETE SET NULL,
    CONSTRAINT ended_exactly_when_not_open CHECK ((ended_at IS NULL) = (status = 'open'))
);
CREATE INDEX chain_due ON chain (due_at) WHERE status = 'open';
CREATE INDEX chain_by_key ON chain (dedup_key, app) WHERE status = 'open' AND dedup_key IS NOT NULL;
CREATE INDEX chain_by_app ON chain (app, event_id);
CREATE INDEX chain_by_acknowledger ON chain (acknowledger_id) WHERE acknowledger_id IS NOT NULL;

-- A notification's place in its chain. Every step's exist from the start, and wait to be released.
CREATE TABLE chain_message (
    notification_id bigint PRIMARY KEY,
    event_id bigint NOT NULL REFERENCES chain ON DELETE CASCADE,
    recipient text NOT NULL,  -- the internal id, or a bare address
    step integer NOT NULL,   -- 0: goes beside the steps; 99: a last resort
    joins integer NOT NULL,  -- the step that brings its recipient in
    is_first boolean NOT NULL,
    is_released boolean NOT NULL,
    token text NOT NULL UNIQUE
);
CREATE INDEX chain_message_by_recipient ON chain_message (event_id, recipient);

-- Asks the tick to look at a chain. Planning and settling write here, so they never wait for its lock.
CREATE TABLE chain_nudge (
    event_id bigint NOT NULL,
    ends_as text,
    recipient text  -- whose message is in trouble
);
CREATE INDEX chain_nudge_by_event ON chain_nudge (event_id);

-- Where an app's critical events make their strong contact, if not by SMS.
CREATE TABLE critical_channel (
    app text PRIMARY KEY REFERENCES app,
    channel text NOT NULL REFERENCES channel
);

CREATE TABLE critical_consent (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    app text NOT NULL REFERENCES app,
    given_at timestamptz NOT NULL,
    PRIMARY KEY (recipient_id, app)
);

CREATE TABLE voice_consent (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    app text NOT NULL REFERENCES app,
    given_at timestamptz NOT NULL,
    PRIMARY KEY (recipient_id, app)
);

CREATE TABLE voice_switch (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    enabled boolean NOT NULL DEFAULT false
);
INSERT INTO voice_switch DEFAULT VALUES;

-- After this many failures in a row, an event type also uses these channels.
CREATE TABLE louder_rule (
    app text NOT NULL,
    type text NOT NULL,
    failures integer NOT NULL CONSTRAINT failures_is_1_to_1000 CHECK (failures BETWEEN 1 AND 1000),
    within duration NOT NULL,
    channels text[] NOT NULL,
    reset_by text[] NOT NULL,
    PRIMARY KEY (app, type),
    FOREIGN KEY (app, type) REFERENCES event_type ON DELETE CASCADE
);

-- Only the planner writes these two.
CREATE TABLE streak (
    app text NOT NULL,
    type text NOT NULL,
    failed_at timestamptz[] NOT NULL,
    is_loud boolean NOT NULL,
    PRIMARY KEY (app, type)
);

-- An event that a streak has counted, kept while the planner may see it again.
CREATE TABLE streak_event (
    event_id bigint PRIMARY KEY,
    louder text[],
    is_switch boolean NOT NULL
);

INSERT INTO reason VALUES
    ('escalation',        'A later step of an escalation. It goes out unless someone acknowledges first.'),
    ('last_resort',       'It goes out only if no step of the escalation reaches the recipient.'),
    ('not_needed',        'The escalation ran out, and had reached the recipient another way.'),
    ('acknowledged',      'Someone acknowledged the event before this step went out.'),
    ('recovered',         'A recovery state ended the escalation before this step went out.'),
    ('voice_not_allowed', 'A call needs a critical event, the operator''s switch and the recipient''s consent.');
