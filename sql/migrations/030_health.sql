-- From best to worst.
CREATE TYPE health_status AS ENUM ('up', 'degraded', 'down', 'out_of_service');

CREATE TYPE finding AS (status health_status, cause text, subject text, detail text, fix text);

CREATE TABLE worker (
    name text PRIMARY KEY,
    version text NOT NULL,
    key_ids text[] NOT NULL,      -- the current key's, then the old one's
    serves text[] NOT NULL,       -- providers
    cannot_serve jsonb NOT NULL,  -- {provider: why}
    failing_steps text[] NOT NULL,
    started_at timestamptz NOT NULL,
    seen_at timestamptz NOT NULL
);

-- A worker would not start, because its release needs a migration.
CREATE TABLE refused_start (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    version text NOT NULL,
    installed text NOT NULL,  -- a digest of what had been applied then
    at timestamptz NOT NULL
);

-- PostgreSQL hides when another role's transaction began, but not that it is still the same one.
CREATE TABLE seen_transaction (
    pid integer NOT NULL,
    virtual_id text NOT NULL,
    seen_at timestamptz NOT NULL,
    PRIMARY KEY (pid, virtual_id)
);
