CREATE TYPE tidings.outcome AS (
    place bigint,
    recipient text,
    channel text,
    address text,
    status text,
    reason text,
    meaning text,
    detail text,
    due_at timestamptz
);

-- When an event would come out of the gates, the last thing to hold it, and what would stop it.
CREATE TYPE rehearsal AS (at timestamptz, held ruling, stopped ruling);

CREATE TYPE tidings.imbalance AS (problem text, event_id bigint, notification_id bigint);
