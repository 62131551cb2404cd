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
    PRIMARY KEY (recipient_id, id),
    UNIQUE (recipient_id, channel, address),
    CONSTRAINT push_contacts_and_no_others_have_a_platform CHECK ((channel = 'push') = (platform IS NOT NULL))
);
CREATE UNIQUE INDEX one_active_contact_a_channel ON contact (recipient_id, channel)
    WHERE status = 'active' AND channel <> 'push';
