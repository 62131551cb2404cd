-- While an app has a row whose time has not passed, workers call its functions outside their stages.
-- Rows are only added, so that no writer waits for another.
CREATE TABLE slow_call (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    app text NOT NULL,
    until timestamptz NOT NULL,
    -- Set if the call had its full time, and ended with its connection. The next try reports the hang.
    ended_event_id bigint,
    ended_function_hash integer
);
CREATE INDEX slow_call_by_app ON slow_call (app, until);

-- What a stage wants to know from an event's filters or last check, and then the answer, until the stage has used it.
CREATE TABLE question (
    notification_id bigint NOT NULL,  -- the message or digest that waits for a last check; 0 for the filters
    event_id bigint NOT NULL,
    app text NOT NULL,
    rank smallint NOT NULL,           -- the lowest is asked first
    line bytea,                       -- events in one line keep their order
    former_reason text,               -- the event's, which the gates need back
    good_until timestamptz,           -- null until it is answered
    -- The decision, or nulls if there is no objection.
    status text,
    reason text,
    detail text,
    PRIMARY KEY (notification_id, event_id)
);
CREATE INDEX question_open ON question (app, rank, event_id) WHERE good_until IS NULL;
CREATE INDEX question_by_event ON question (event_id) WHERE good_until IS NULL;
CREATE INDEX question_in_line ON question (line, event_id) WHERE line IS NOT NULL;

DROP SEQUENCE last_hung_event;

INSERT INTO reason (name, meaning, is_no_occurrence, delays_later_states_for, is_planned_wait)
VALUES ('filter_slow', 'The app''s filters or last checks are slow, so a worker asks them separately.',
        true, NULL, true);
