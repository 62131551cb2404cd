-- Work that follows from a change, and could not be done with it without holding up a worker, waiting for a lock or
-- failing the caller. No foreign key and no unique key but the id, so that adding a row never waits.
CREATE TABLE follow_up (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL,  -- the function finish_<kind> does it
    recipient_id bigint,
    event_id bigint,
    detail jsonb NOT NULL,
    at_commit boolean NOT NULL,  -- it is first tried as its transaction commits
    actor text NOT NULL,
    created_at timestamptz NOT NULL,
    tries integer NOT NULL DEFAULT 0,
    problem text
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX follow_up_in_turn ON follow_up (tries, id);
CREATE INDEX follow_up_by_recipient ON follow_up (recipient_id) WHERE recipient_id IS NOT NULL;
CREATE INDEX follow_up_by_kind ON follow_up (kind, event_id);

-- Always empty: see take_turn.
CREATE TABLE turn (
    recipient_id bigint NOT NULL,
    topic text NOT NULL,
    PRIMARY KEY (recipient_id, topic)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

-- A recipient's no. One that unsubscribes also ends their subscriptions.
CREATE TYPE opt_out AS (
    app text, category text, channel text, scope text, source text, event_id bigint, unsubscribes boolean
);

-- What finds a recipient in the tables that have no foreign key to them, also once their own row has gone.
CREATE TYPE traces AS (
    recipient_id bigint,
    external_id text,
    apps text[],
    names text[],            -- every way in which a list of recipients can name them
    digests bytea[],         -- of their addresses
    named_in bigint[],       -- events
    system_events bigint[]
);

INSERT INTO error_code VALUES
    ('55P03', 'locked', 503, 'Another transaction holds what the call needs. Nothing was changed, so try again.');
