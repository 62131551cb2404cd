-- Holds no address, so that a STOP still counts after its sender has been erased.
CREATE TABLE suppression (
    digest bytea PRIMARY KEY,
    id bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    channel text NOT NULL,
    masked_address text NOT NULL,
    address_hash bigint NOT NULL,  -- finds its contacts
    cause text NOT NULL CONSTRAINT cause_is_bounced_stopped_or_complained
        CHECK (cause IN ('bounced', 'stopped', 'complained')),
    detail text,
    created_at timestamptz NOT NULL,
    has_active_contacts boolean NOT NULL
);
CREATE INDEX suppression_unfinished ON suppression (id) WHERE has_active_contacts;

-- With no row, every address is allowed.
CREATE TABLE allow_list (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    entries text[] NOT NULL CONSTRAINT allow_list_has_at_most_1000_entries CHECK (cardinality(entries) <= 1000)
);

-- Receipts that have not met their notification yet.
CREATE TABLE receipt (
    provider_message_id text NOT NULL,
    provider text NOT NULL,
    status text NOT NULL,
    detail text,
    received_at timestamptz NOT NULL,
    check_at timestamptz NOT NULL,
    PRIMARY KEY (provider_message_id, provider, status)
);
CREATE INDEX receipt_due ON receipt (check_at);

INSERT INTO reason VALUES
    ('suppressed',        'The address bounced, or its owner said stop or complained.'),
    ('not_on_allow_list', 'The hub has an allow-list, and the address is not on it.'),
    ('undelivered',       'The provider took it, and later reported that it did not arrive.');
