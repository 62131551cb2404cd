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
