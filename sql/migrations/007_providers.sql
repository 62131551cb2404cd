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
    created_at timestamptz NOT NULL DEFAULT now(),
    last_resort boolean NOT NULL DEFAULT false,
    apps text[],     -- null: every app
    classes text[],  -- null: every class
    daily_limit integer CONSTRAINT daily_limit_is_positive_or_null_for_no_limit CHECK (daily_limit > 0),
    rate_limit integer CONSTRAINT rate_limit_is_positive_or_null_for_no_limit CHECK (rate_limit > 0),
    rate_period interval NOT NULL DEFAULT '1 second'
        CONSTRAINT rate_period_is_1_second_to_1_day CHECK (rate_period BETWEEN '1 second' AND '1 day'),
    breaker_failures integer NOT NULL DEFAULT 5
        CONSTRAINT breaker_failures_is_1_to_1000 CHECK (breaker_failures BETWEEN 1 AND 1000),
    breaker_window interval NOT NULL DEFAULT '1 minute'
        CONSTRAINT breaker_window_is_1_second_to_1_day CHECK (breaker_window BETWEEN '1 second' AND '1 day'),
    cooldown interval NOT NULL DEFAULT '1 minute'
        CONSTRAINT cooldown_is_1_second_to_1_day CHECK (cooldown BETWEEN '1 second' AND '1 day'),
    timeout interval
        CONSTRAINT timeout_is_over_zero_and_up_to_10_minutes CHECK (timeout > '0' AND timeout <= '10 minutes')
);

INSERT INTO error_code VALUES ('TD030', 'priority_invalid', 422, 'A new order gives two providers the same priority.');

-- One pgmq queue for each priority of each channel that has ever had a provider.
CREATE TABLE lane (
    channel text NOT NULL REFERENCES channel,
    priority priority NOT NULL,
    queue text NOT NULL,
    PRIMARY KEY (channel, priority)
);
