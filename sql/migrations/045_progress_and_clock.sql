-- The time at which a tick last looked at the clock. Comparing it with the next shows a jump.
CREATE TABLE clock_reading (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    seen_at timestamptz NOT NULL
);
INSERT INTO clock_reading (seen_at) SELECT max(ran_at) FROM recurrence HAVING count(*) > 0;

-- The clock was set back, and the timers that it had written are being moved with it.
CREATE TABLE clock_setback (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    left_at timestamptz NOT NULL,    -- the last reading before it
    read_by xid NOT NULL,            -- the transaction of that reading
    landed_at timestamptz NOT NULL
);

-- Time that passed while no tick was looking, and that retention does not count yet.
CREATE TABLE clock_jump (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    left_at timestamptz NOT NULL,
    landed_at timestamptz NOT NULL,
    trusted_at timestamptz NOT NULL
);

-- A piece of due work, one for each line in which work waits. Its version changes when it moves.
CREATE TABLE watched_work (
    stage text NOT NULL,
    line text NOT NULL,
    app text,
    channel text,
    id bigint NOT NULL,
    version text NOT NULL,
    patience interval NOT NULL,
    since timestamptz NOT NULL,
    seen_at timestamptz NOT NULL,
    is_locked boolean NOT NULL DEFAULT false,
    PRIMARY KEY (stage, line)
);

-- The health view as a tick last saw it, for a probe that must cost the same in any hub.
CREATE TABLE noted_finding (
    cause text PRIMARY KEY,
    status health_status NOT NULL
);

-- Sets of hashes, 64 bits wide, which tell a few from many without naming any. Only failures have them.
ALTER TABLE total_change ADD type text, ADD revision integer, ADD events bigint, ADD destinations bigint;

-- The failures of a provider, or of an app's event type, since its last success.
CREATE TABLE failure_run (
    app text NOT NULL,          -- empty for a provider
    name text NOT NULL,
    revision integer NOT NULL,  -- of the provider's settings; 0 for a type
    failures bigint NOT NULL,
    events bigint NOT NULL,
    destinations bigint NOT NULL,
    reason text,                -- of the last
    last_at timestamptz NOT NULL,
    PRIMARY KEY (app, name, revision)
);
