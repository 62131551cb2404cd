-- The tables that claim and settle write have no foreign key, so that an operator's open
-- transaction never holds them up. A tick removes old rows.

-- What each provider sent, by quarter of an hour so that any zone's day is a sum of rows. Each
-- connection has rows of its own, so workers never wait for each other here.
CREATE TABLE provider_use (
    provider_id integer NOT NULL,
    quarter timestamptz NOT NULL,
    writer integer NOT NULL,
    sent integer NOT NULL,
    unknown integer NOT NULL,
    PRIMARY KEY (provider_id, quarter, writer)
) WITH (fillfactor = 50);

-- When recent calls ended, at the providers that have a rate limit.
CREATE TABLE provider_call (
    provider_id integer NOT NULL,
    at timestamptz NOT NULL,
    calls integer NOT NULL
);
CREATE INDEX provider_call_by_time ON provider_call (provider_id, at);

-- A provider or host in trouble. A healthy one has no row, and new settings start afresh.
CREATE TABLE breaker (
    host bigint NOT NULL,  -- 0: the provider itself
    provider_id integer NOT NULL,
    revision integer NOT NULL,
    host_name text,
    failures timestamptz[] NOT NULL DEFAULT '{}',
    open_until timestamptz,    -- once this has passed, one probe may go
    opened_token bigint,       -- a later lease is a probe; an earlier one says nothing new
    paused_until timestamptz,  -- from Retry-After
    forget_at timestamptz NOT NULL,
    PRIMARY KEY (host, provider_id, revision)
);

-- All that routing looks at. Notifications that agree in it are routed together.
CREATE TYPE demand AS (
    channel text,
    priority priority,
    has_secrets boolean,
    is_campaign boolean,  -- or a digest, which can carry one
    app text,
    class text,
    platform text,    -- of a push device, or `callback` for an app's callback
    host bigint,      -- 0 unless the host's breaker is tripped
    tried integer[],
    revisions bigint  -- of the providers tried: editing one gives it another chance
);

-- How many more calls a provider may take (null: any number), and what stops the rest.
CREATE TYPE room AS (free integer, reason text, detail text, is_spent boolean);

-- Notifications that wait for room. Only as many as can go are put back on the queue.
CREATE TABLE waiting_line (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    demand demand NOT NULL UNIQUE,
    reason text NOT NULL,
    detail text NOT NULL,
    length bigint NOT NULL DEFAULT 0,
    released bigint[] NOT NULL DEFAULT '{}',  -- queued again, and perhaps not claimed yet
    expires_at timestamptz NOT NULL DEFAULT '-infinity'
);

CREATE TABLE line_place (
    line_id bigint NOT NULL,
    notification_id bigint NOT NULL,
    PRIMARY KEY (line_id, notification_id)
);

CREATE TABLE resend_interval (
    app text NOT NULL,
    type text NOT NULL,
    length interval NOT NULL
        CONSTRAINT resend_interval_is_30_to_3600_seconds CHECK (length BETWEEN '30 seconds' AND '1 hour'),
    PRIMARY KEY (app, type),
    FOREIGN KEY (app, type) REFERENCES event_type ON DELETE CASCADE
);

-- The last secret of each type that went to an address.
CREATE TABLE last_secret (
    digest bytea NOT NULL,
    app text NOT NULL,
    type text NOT NULL,
    notification_id bigint NOT NULL,
    next_at timestamptz NOT NULL,
    PRIMARY KEY (digest, app, type)
);

INSERT INTO reason VALUES
    ('quota_exhausted', 'Its providers have used their daily limits. It waits, unless it carries a secret.'),
    ('provider_rate',   'Its providers are at their rate limits. It waits its turn.'),
    ('cooldown',        'Its provider or host keeps failing, or asked for a pause. It waits until that ends.'),
    ('resend_interval', 'A secret of this type has just gone to the address. This one waits for the interval to end.');
