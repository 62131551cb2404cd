CREATE DOMAIN gate_action AS text CONSTRAINT action_is_hold_or_discard CHECK (VALUE IN ('hold', 'discard'));

-- No app: the whole hub. No type: the whole app.
CREATE TABLE mute (
    app text REFERENCES app ON DELETE CASCADE,
    type text,
    action gate_action NOT NULL,
    until timestamptz,
    note text CONSTRAINT note_is_up_to_500_characters CHECK (length(note) <= 500),
    CONSTRAINT one_mute_a_scope UNIQUE NULLS NOT DISTINCT (app, type),
    FOREIGN KEY (app, type) REFERENCES event_type ON DELETE CASCADE
);

CREATE TABLE rate_limit (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    app text REFERENCES app ON DELETE CASCADE,
    type text,
    max integer NOT NULL CONSTRAINT max_is_at_least_1 CHECK (max >= 1),
    per duration NOT NULL,
    action gate_action NOT NULL,
    CONSTRAINT one_rate_limit_a_scope UNIQUE NULLS NOT DISTINCT (app, type),
    FOREIGN KEY (app, type) REFERENCES event_type ON DELETE CASCADE
);

-- Running totals, so that any window is the difference of two rows. No foreign key, since the
-- planner must not wait for whoever changes a limit.
CREATE TABLE rate_usage (
    limit_id integer NOT NULL,
    is_transactional boolean NOT NULL,  -- false: the count of all events
    at timestamptz NOT NULL,
    total_before bigint NOT NULL,
    total bigint NOT NULL,
    PRIMARY KEY (limit_id, is_transactional, at)
);

INSERT INTO reason VALUES
    ('muted',        'The hub, the app or the event type is muted.'),
    ('rate_limited', 'A rate limit of the hub, the app or the event type had no room for it.');
