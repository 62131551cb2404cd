-- A step can fare otherwise than a plain event of its type, since its sequence can have a mute of its own.
ALTER TABLE discarded_backlog
    ADD sequence text NOT NULL DEFAULT '',  -- empty: the events that are no steps
    DROP CONSTRAINT discarded_backlog_pkey,
    ADD PRIMARY KEY (app, type, tenant, sequence);

INSERT INTO reason (name, meaning) VALUES
    ('prefers_digest', 'Only a step of an escalation names them, and a step does not wait for their digest.');
