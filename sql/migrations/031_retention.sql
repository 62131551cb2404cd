CREATE DOMAIN retention_period AS interval
    CONSTRAINT retention_is_1_day_to_10_years CHECK (VALUE BETWEEN '1 day' AND '10 years');

-- An app without a row has the default.
CREATE TABLE retention (
    app text PRIMARY KEY REFERENCES app ON DELETE CASCADE,
    keep retention_period NOT NULL
);

CREATE TABLE attempt_retention (
    app text NOT NULL REFERENCES app ON DELETE CASCADE,
    channel text NOT NULL REFERENCES channel,
    keep retention_period NOT NULL,
    PRIMARY KEY (app, channel)
);

-- How far a walk through a table's ids has come. Ids rise with time, so no index on time is needed.
-- The name holds the walk's settings, so a change of them starts a new one.
CREATE TABLE sweep (
    name text PRIMARY KEY,
    after_id bigint NOT NULL DEFAULT 0,
    started_at timestamptz NOT NULL,
    walked_at timestamptz NOT NULL
);

-- Events that a sweep has passed, and when to see whether they can go.
CREATE TABLE expiring_event (
    event_id bigint PRIMARY KEY,
    look_at timestamptz NOT NULL,
    cleared_before timestamptz  -- set once it is being removed: all of it ended before this
);
CREATE INDEX expiring_event_due ON expiring_event (look_at, event_id) WHERE cleared_before IS NULL;
CREATE INDEX expiring_event_cleared ON expiring_event (event_id) WHERE cleared_before IS NOT NULL;

-- The same for notifications whose attempts go before they do.
CREATE TABLE expiring_attempts (
    notification_id bigint PRIMARY KEY,
    look_at timestamptz NOT NULL
);
CREATE INDEX expiring_attempts_due ON expiring_attempts (look_at);
