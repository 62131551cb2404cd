CREATE TABLE watch (
    app text NOT NULL,
    name identifier NOT NULL,
    id integer GENERATED ALWAYS AS IDENTITY UNIQUE,
    view text NOT NULL,  -- by name, so that it survives being dropped and made again
    type text NOT NULL,
    every duration,  -- null: only on demand
    cooldown duration NOT NULL,
    timeout duration NOT NULL CONSTRAINT timeout_is_1_ms_to_45_seconds CHECK (timeout BETWEEN '1 ms' AND '45 seconds'),
    PRIMARY KEY (app, name),
    FOREIGN KEY (app, type) REFERENCES event_type
);

-- Apart from the watch, whose every change is audited.
CREATE TABLE watch_state (
    watch_id integer PRIMARY KEY REFERENCES watch (id) ON DELETE CASCADE,
    due_at timestamptz,
    scanned_at timestamptz,
    found integer,
    sent integer,
    error text
);

-- The key is hashed, since it is usually a recipient's id and is not erased with them.
CREATE TABLE watch_cooldown (
    key bytea NOT NULL,
    app text NOT NULL,
    type text NOT NULL,
    until timestamptz NOT NULL,
    PRIMARY KEY (key, app, type)
);
CREATE INDEX watch_cooldown_by_end ON watch_cooldown (until);
