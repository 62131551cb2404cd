CREATE SEQUENCE lease_token;

-- A notification that a worker holds. Claiming takes it off its queue, so no queue ever has
-- invisible messages to read past. A lease is also its provider's reservation of quota and rate.
CREATE TABLE lease (
    notification_id bigint PRIMARY KEY,
    token bigint NOT NULL,
    expires_at timestamptz NOT NULL,
    provider_id integer NOT NULL,
    template_id integer NOT NULL,
    provider text NOT NULL,
    snapshot jsonb NOT NULL,
    host bigint NOT NULL DEFAULT 0,  -- set only while the host's breaker is tripped
    replaces text                    -- the first choice, if this provider is not it
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

-- A worker's report on a notification that someone's open transaction had locked.
CREATE TABLE parked_report (
    notification_id bigint NOT NULL,
    report jsonb NOT NULL
);

-- What follows from each way in which a call can end.
CREATE TABLE verdict (
    name text PRIMARY KEY,
    result text,  -- of the attempt; null when nothing was attempted
    error_class text,
    next text NOT NULL CHECK (next IN ('sent', 'failed', 'next_provider', 'retry', 'requeue')),
    reason text
);
INSERT INTO verdict VALUES
    ('ok',            'ok',       NULL,            'sent',          NULL),
    ('refused',       'failed',   'refusal',       'next_provider', NULL),
    ('network',       'failed',   'network',       'next_provider', NULL),
    ('timeout',       'failed',   'timeout',       'next_provider', NULL),
    ('configuration', 'rejected', 'configuration', 'next_provider', NULL),
    ('unequipped',    'rejected', 'worker',        'next_provider', NULL),  -- this worker lacks a credential
    ('deferred',      'failed',   'address',       'retry',         NULL),
    ('bad_address',   'rejected', 'address',       'failed',        'bad_address'),
    ('bad_message',   'rejected', 'message',       'failed',        'bad_message'),
    ('blocked',       'rejected', 'address',       'failed',        'address_blocked'),
    ('bad_template',  NULL,       NULL,            'failed',        'template_error'),
    ('lease_lost',    'failed',   'worker',        'requeue',       NULL),
    ('released',      NULL,       NULL,            'requeue',       NULL);

CREATE TABLE attempt (
    notification_id bigint NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL,
    duration_ms integer,
    outcome_unknown boolean NOT NULL DEFAULT false,
    provider text NOT NULL,
    result text NOT NULL,
    error_class text,
    detail text,
    replaced text,
    PRIMARY KEY (notification_id, id)
);

-- A worker's report whose lease was still good, joined with that lease.
CREATE TYPE settlement AS (
    notification_id bigint,
    provider_id integer,
    provider text,
    template_id integer,
    snapshot jsonb,
    verdict text,
    detail text,
    outcome_unknown boolean,
    duration_ms integer,
    retry_after double precision,
    provider_message_id text,
    subject text,
    body text,
    html text,
    token bigint,
    replaces text
);

CREATE TYPE tidings.job AS (
    id bigint,
    lease bigint,
    message_id text,
    provider_id integer,
    provider_revision integer,
    timeout double precision,
    template_id integer,
    channel text,
    priority text,
    address text,
    contact_secret text,
    recipient text,
    snapshot text,
    variables text,
    event_id bigint,
    app text,
    type text,
    category text,
    urgency text,
    required_keys text[],
    data text,  -- null when large or with attachments: the worker then asks for event_payload
    secrets text,
    payload_bytes integer,
    created_at timestamptz,
    expires_at timestamptz,
    options text  -- a JSON object of the fields that few messages have
);
COMMENT ON TYPE tidings.job IS 'A leased notification, with all that a worker needs to render and send it.';

INSERT INTO reason VALUES
    ('no_provider',       'No enabled provider serves the channel. It waits for one until it expires.'),
    ('retry',             'The last try failed. It waits for the next.'),
    ('retries_exhausted', 'Every allowed try failed. It can be replayed.'),
    ('expired',           'It could not be sent before it expired.'),
    ('contact_inactive',  'The contact was removed or became invalid after planning.'),
    ('superseded',        'A newer message took its place.'),
    ('bad_address',       'The provider says that the address will never work.'),
    ('bad_message',       'The provider will never accept this message.'),
    ('address_blocked',   'The address is not public, and allow_hosts does not name it.'),
    ('template_error',    'The template raised an error or passed a limit.');
