-- Each statement that ends notifications appends a few rows here, and a tick folds them into `total`.
-- So no planner or settler ever waits for a counter.
CREATE TABLE total_change (
    at timestamptz NOT NULL,
    count bigint NOT NULL,  -- negative when a receipt or a replay takes an outcome back
    latency interval,       -- their sum
    band integer,           -- of their latency; only for messages that a provider has just taken
    app text NOT NULL,
    category text NOT NULL,
    channel text,
    provider text,
    measure text NOT NULL,  -- a final status, `fallback` or `failed_call`
    reason text
);

-- Periods are in UTC. The period `ever` has no category and only rises, as Prometheus needs.
CREATE TABLE total (
    period text NOT NULL CHECK (period IN ('minute', 'hour', 'day', 'ever')),
    starts_at timestamptz NOT NULL,
    app text NOT NULL,
    category text,
    channel text,
    provider text,
    measure text NOT NULL,
    reason text,
    band integer,
    count bigint NOT NULL,
    latency interval,
    CONSTRAINT one_total UNIQUE NULLS NOT DISTINCT
        (period, starts_at, app, category, channel, provider, measure, reason, band)
) WITH (fillfactor = 70);

-- The greatest age that the oldest due message was seen to have.
CREATE TABLE queue_peak (
    period text NOT NULL CHECK (period IN ('minute', 'hour', 'day')),
    starts_at timestamptz NOT NULL,
    seconds double precision NOT NULL,
    PRIMARY KEY (period, starts_at)
);

CREATE TYPE metric_sample AS (family text, suffix text, labels jsonb, value double precision);
