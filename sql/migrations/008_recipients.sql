CREATE TABLE recipient (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    directory text NOT NULL REFERENCES directory,
    external_id text NOT NULL CONSTRAINT recipient_id_is_1_to_200_printable_characters
        CHECK (length(external_id) BETWEEN 1 AND 200 AND external_id !~ '[[:cntrl:]]'),
    locale text CONSTRAINT locale_is_a_tag_such_as_pt_br
        CHECK (locale ~ '^[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,3}$'),
    time_zone text,
    attributes jsonb NOT NULL DEFAULT '{}' CONSTRAINT attributes_are_an_object_of_at_most_16_kb
        CHECK (jsonb_typeof(attributes) = 'object' AND octet_length(attributes::text) <= 16384)
        CONSTRAINT attributes_nest_at_most_32_deep CHECK (NOT attributes @? 'strict $.**{33}'),
    UNIQUE (external_id, directory)
);
CREATE INDEX recipient_by_time_zone ON recipient (time_zone) WHERE time_zone IS NOT NULL;

CREATE TABLE recipient_group (
    app text NOT NULL REFERENCES app,
    name identifier NOT NULL,
    description text,
    PRIMARY KEY (app, name)
);

CREATE TABLE member (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    app text NOT NULL,
    group_name text NOT NULL,
    PRIMARY KEY (recipient_id, app, group_name),
    FOREIGN KEY (app, group_name) REFERENCES recipient_group ON DELETE CASCADE
);
CREATE INDEX member_by_group ON member (app, group_name, recipient_id);

CREATE TABLE contact (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    id bigint GENERATED ALWAYS AS IDENTITY,  -- also the order of "the earliest contact"
    channel text NOT NULL REFERENCES channel,
    address text NOT NULL,
    status text NOT NULL DEFAULT 'active' CONSTRAINT contact_is_pending_active_or_invalid
        CHECK (status IN ('pending', 'active', 'invalid')),
    platform text CONSTRAINT platform_is_ios_android_or_web CHECK (platform IN ('ios', 'android', 'web')),
    secret text,
    registered_at timestamptz,  -- a push service's report of a dead token says nothing of a later registration
    bound_at timestamptz,       -- when its owner proved it; null if it was written directly
    provider_id integer REFERENCES provider ON DELETE SET NULL,  -- the bot or account that it was bound through
    device_directory text,
    PRIMARY KEY (recipient_id, id),
    UNIQUE (recipient_id, channel, address),
    CONSTRAINT push_contacts_and_no_others_have_a_platform CHECK ((channel = 'push') = (platform IS NOT NULL)),
    CONSTRAINT devices_and_no_others_name_their_directory CHECK ((channel = 'push') = (device_directory IS NOT NULL))
);
CREATE UNIQUE INDEX one_active_contact_a_channel ON contact (recipient_id, channel)
    WHERE status = 'active' AND channel <> 'push';
CREATE INDEX contact_by_address_hash ON contact (hashtextextended(lower(address), 0));
CREATE UNIQUE INDEX device_has_one_owner ON contact (address, device_directory) WHERE channel = 'push';
CREATE INDEX contact_in_a_chat ON contact (id) WHERE channel IN ('telegram', 'wechat') AND status = 'active';

-- The hub's, not an app's: in a shared directory no app may shorten the wait for the others.
CREATE TABLE contact_setting (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    quiet_period duration NOT NULL DEFAULT '24 hours',
    reconcile boolean NOT NULL DEFAULT false
);
INSERT INTO contact_setting DEFAULT VALUES;

-- How far the present round of probes has come.
CREATE TABLE reconciliation (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    started_at timestamptz NOT NULL DEFAULT '-infinity',
    after_contact bigint  -- null between rounds
);
INSERT INTO reconciliation DEFAULT VALUES;

-- One row of an import. contacts: {channel: address}. platform: that of the push device, if there is one.
CREATE TYPE import_row AS (
    "row" bigint, recipient text, locale text, time_zone text, contacts jsonb, platform text, groups text[], attributes jsonb
);

CREATE TYPE import_note AS ("row" bigint, outcome text, cause text);
