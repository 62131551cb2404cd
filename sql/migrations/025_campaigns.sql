-- An app without a row has the defaults.
CREATE TABLE campaign_limit (
    app text PRIMARY KEY REFERENCES app,
    per_week integer NOT NULL CONSTRAINT campaigns_per_week_is_0_to_1000 CHECK (per_week BETWEEN 0 AND 1000),
    per_recipient integer CONSTRAINT campaigns_per_recipient_is_at_least_1 CHECK (per_recipient >= 1)
);

CREATE TABLE attribute (
    app text NOT NULL REFERENCES app,
    name text NOT NULL CONSTRAINT attribute_name_is_1_to_100_printable_characters
        CHECK (length(name) BETWEEN 1 AND 100 AND name !~ '[[:cntrl:]]'),
    type text NOT NULL CONSTRAINT attribute_type_is_text_number_boolean_time_or_list
        CHECK (type IN ('text', 'number', 'boolean', 'time', 'list')),
    PRIMARY KEY (app, name)
);

-- Only the key is indexed, and pages are half empty, so that a confirmation writes to no index page
-- that another has read. Under SERIALIZABLE that would abort confirmations which have a place.
CREATE TABLE campaign (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    app text NOT NULL REFERENCES app,
    name text NOT NULL CONSTRAINT campaign_name_is_1_to_200_printable_characters
        CHECK (name ~ '[^[:space:]]' AND length(name) <= 200 AND name !~ '[[:cntrl:]]'),
    type text NOT NULL,
    category text NOT NULL,
    channels text[],  -- null: all of its event type's
    segment jsonb NOT NULL DEFAULT '{}',
    variables jsonb NOT NULL DEFAULT '{}',
    link text,
    send_at timestamptz,
    expires_at timestamptz,
    has_default_expiry boolean NOT NULL DEFAULT false,
    rate_per_minute integer CONSTRAINT rate_per_minute_is_positive CHECK (rate_per_minute > 0),

    status text NOT NULL DEFAULT 'draft' CONSTRAINT campaign_status_is_known
        CHECK (status IN ('draft', 'previewed', 'confirmed', 'running', 'paused', 'finished', 'cancelled')),
    detail text,
    revision integer NOT NULL DEFAULT 1,
    tests_sent integer NOT NULL DEFAULT 0,
    template_id integer REFERENCES template,
    estimate integer,
    preview jsonb,     -- counts only: {matched, sampled, falls_out: {reason: n}, messages: {channel: n}}
    audience integer,  -- how many were written down; null until all have been
    real_count integer,
    created_by text NOT NULL,
    edited_by text NOT NULL,
    confirmed_by text,
    created_at timestamptz NOT NULL,
    confirmed_at timestamptz,
    started_at timestamptz,
    finished_at timestamptz,
    cancelled_at timestamptz,

    CONSTRAINT only_a_draft_lacks_an_estimate CHECK (
        status = 'cancelled' OR num_nonnulls(estimate, preview, template_id) = CASE status WHEN 'draft' THEN 0 ELSE 3 END),
    CONSTRAINT sending_needs_a_confirmation CHECK (
        status IN ('draft', 'previewed', 'cancelled') OR num_nulls(confirmed_by, confirmed_at, expires_at) = 0),
    CONSTRAINT finished_or_cancelled_never_both CHECK (
        (finished_at IS NOT NULL) = (status = 'finished') AND (cancelled_at IS NOT NULL) = (status = 'cancelled')),
    CONSTRAINT finished_campaign_has_its_real_count CHECK (status <> 'finished' OR real_count IS NOT NULL)
) WITH (fillfactor = 50);

-- A unique key sees past every snapshot, so the weekly limit holds at any isolation level.
CREATE TABLE campaign_place (
    app text NOT NULL,
    week date NOT NULL,  -- its Monday
    place integer NOT NULL,
    campaign_id bigint NOT NULL REFERENCES campaign,
    PRIMARY KEY (app, week, place)
);

-- The campaigns that the tick still has to look after.
CREATE TABLE campaign_run (
    campaign_id bigint PRIMARY KEY REFERENCES campaign,
    scanned_to bigint NOT NULL DEFAULT 0,  -- recipient ids
    scan_until bigint,
    feed_at timestamptz NOT NULL DEFAULT '-infinity'
);

-- How many recipients came to one end. status: pending, sent, digested, discarded or failed.
CREATE TYPE tally AS (status text, reason text, recipients integer);

-- The audience as it was written down. Each part becomes one event.
CREATE TABLE campaign_part (
    campaign_id bigint NOT NULL REFERENCES campaign,
    id bigint NOT NULL,  -- its last recipient's
    recipient_ids bigint[] NOT NULL,
    size integer NOT NULL,
    event_id bigint UNIQUE,
    backlog integer NOT NULL DEFAULT 0,  -- unplanned or queued, at the last look
    look_at timestamptz,                 -- null before it is fed and once it has settled
    tallies tally[] NOT NULL DEFAULT '{}',
    retry_ids bigint[],                  -- failed notifications that wait for their turn to be replayed
    PRIMARY KEY (campaign_id, id)
);
ALTER TABLE campaign_part ALTER recipient_ids SET STORAGE EXTERNAL;
CREATE INDEX campaign_part_unfed ON campaign_part (campaign_id, id) WHERE event_id IS NULL OR retry_ids IS NOT NULL;
CREATE INDEX campaign_part_open ON campaign_part (campaign_id, look_at) WHERE look_at IS NOT NULL;

CREATE TABLE audience_view (
    app text NOT NULL REFERENCES app,
    name identifier NOT NULL,
    view text NOT NULL,
    PRIMARY KEY (app, name)
);

-- What the views of a segment held, while it is previewed or its audience is written down. In
-- buckets, since a row for each of a million recipients would take too long for one transaction.
CREATE TABLE audience_bucket (
    campaign_id bigint NOT NULL,
    audience text NOT NULL,
    bucket integer NOT NULL,
    recipients jsonb NOT NULL,
    PRIMARY KEY (campaign_id, audience, bucket)
);

INSERT INTO reason VALUES
    ('campaign_paused', 'The campaign is paused. It waits until the campaign is resumed, or expires.'),
    ('campaign_cap',    'The recipient has had as many campaigns this week as campaigns_per_recipient allows.');
