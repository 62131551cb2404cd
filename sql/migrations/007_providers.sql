-- Filled by migrate from what the installed adapters declare.
CREATE TABLE provider_type (
    name text PRIMARY KEY,
    channel text NOT NULL REFERENCES channel,
    settings jsonb NOT NULL,
    platforms text[] NOT NULL,
    idempotent boolean NOT NULL,
    address_is_url boolean NOT NULL,
    template_bound boolean NOT NULL,
    timeout interval
);

CREATE TABLE provider (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name identifier NOT NULL UNIQUE,
    type text NOT NULL REFERENCES provider_type,
    channel text NOT NULL REFERENCES channel,
    settings jsonb NOT NULL,
    revision integer NOT NULL DEFAULT 1,  -- tells workers that their copy of the settings is old
    priority integer NOT NULL,
    enabled boolean NOT NULL,
    max_tries try_limit,
    max_retry_delay duration,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- One pgmq queue for each priority of each channel that has ever had a provider.
CREATE TABLE lane (
    channel text NOT NULL REFERENCES channel,
    priority priority NOT NULL,
    queue text NOT NULL,
    PRIMARY KEY (channel, priority)
);
