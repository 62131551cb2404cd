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
