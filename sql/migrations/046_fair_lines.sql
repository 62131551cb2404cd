-- A breaker speaks for one scope: a provider, a host, one app's use of either, or one app's URL.
ALTER TABLE breaker
    ADD scope bigint,
    ADD witnesses bigint[] NOT NULL DEFAULT '{}',  -- the narrower scope of each failure; null: it counts by itself
    ADD trial_at timestamptz,                      -- when a caller that has not failed may probe, before open_until
    ADD failed_trials integer NOT NULL DEFAULT 0,
    ADD notification_id bigint;                    -- the last call. What is known of a URL goes when this is erased
UPDATE breaker SET scope = host;
ALTER TABLE breaker DROP CONSTRAINT breaker_pkey, ADD PRIMARY KEY (scope, provider_id, revision);
CREATE INDEX breaker_by_provider ON breaker (provider_id, host);
CREATE INDEX breaker_tripped ON breaker (host) WHERE open_until IS NOT NULL OR paused_until IS NOT NULL;

-- What a batch of calls says of one scope. Calls are given by their lease tokens.
CREATE TYPE breaker_news AS (
    last_success bigint,
    last_fault bigint,
    last_failed_trial bigint,  -- by a caller that had not failed before
    witnesses bigint[],
    is_conclusive boolean,     -- no caller would have fared better
    pause_until timestamptz
);

ALTER TYPE routing_key ADD ATTRIBUTE url bigint;  -- a hash; null unless a breaker on its host stands in its way
ALTER TABLE lease DROP host, ADD scopes bigint[];  -- null unless the provider is constrained

-- cause stands for the limit or breaker, which lets nothing more go before `until`. Null: it may at any moment.
ALTER TYPE capacity ADD ATTRIBUTE cause bigint, ADD ATTRIBUTE until timestamptz;

-- The lines that wait for the same causes. If the first of them cannot move, none can.
CREATE TABLE bottleneck (
    id bigint PRIMARY KEY,
    channel text NOT NULL,
    causes bigint[] NOT NULL,  -- one for each provider
    is_campaign boolean NOT NULL,
    settings bigint,           -- a hash of the channel's providers; null while its lines have not been looked at
    checked_at timestamptz NOT NULL,
    check_at timestamptz NOT NULL
);
CREATE INDEX bottleneck_due ON bottleneck (channel, check_at);
CREATE INDEX bottleneck_by_cause ON bottleneck USING gin (causes) WITH (fastupdate = off);
CREATE INDEX bottleneck_by_settings ON bottleneck (channel, settings);
CREATE INDEX bottleneck_by_last_check ON bottleneck (channel, checked_at);

CREATE SEQUENCE line_turn;
ALTER TABLE waiting_line
    DROP released,
    ADD bottleneck_id bigint,
    ADD rank integer NOT NULL DEFAULT 0,                      -- a lower one is served first
    ADD turn bigint NOT NULL DEFAULT nextval('line_turn');  -- within a rank. Renewed when the line is served
UPDATE waiting_line SET bottleneck_id = hashtextextended((routing_key).channel, 0);
INSERT INTO bottleneck (id, channel, causes, is_campaign, checked_at, check_at)
SELECT DISTINCT bottleneck_id, (routing_key).channel, '{}'::bigint[], false,
       timestamptz '-infinity', timestamptz '-infinity'
FROM waiting_line;
ALTER TABLE waiting_line ALTER bottleneck_id SET NOT NULL;
CREATE INDEX waiting_line_in_turn ON waiting_line (bottleneck_id, rank, turn);
CREATE INDEX waiting_line_by_expiry ON waiting_line (((routing_key).channel), expires_at);

-- Capacity that is kept for a notification from when it leaves its line until it is claimed.
CREATE TABLE reservation (
    notification_id bigint PRIMARY KEY,
    channel text NOT NULL,
    provider_id integer NOT NULL,
    app text NOT NULL,
    rank integer NOT NULL,
    scopes bigint[] NOT NULL,
    made_at timestamptz NOT NULL
);

-- A tripped breaker that has changed. Settling cannot wake its lines itself, since it lacks the channel's lock.
CREATE TABLE breaker_change (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    channel text NOT NULL,
    causes bigint[] NOT NULL
);

-- A notification on which the hub's own work raised an error.
CREATE TABLE set_aside (
    notification_id bigint PRIMARY KEY,
    error_code text NOT NULL,
    problem text NOT NULL,
    first_failed_at timestamptz NOT NULL,
    failed_at timestamptz NOT NULL,
    retry_at timestamptz  -- null once it has been let go again
);

INSERT INTO reason (name, meaning) VALUES
    ('hub_error', 'The hub raised an error on this message. It waits for another try, and holds up no other.');
