CREATE DOMAIN source AS text
    CONSTRAINT source_is_one_of_the_documented_sources
    CHECK (VALUE ~ '^(bot|wechat|preference_center|unsubscribe_link|admin|import|app:.{1,100})$');

-- What a category lets its recipients choose, and how it is shown to them. No row: the defaults.
CREATE TABLE category_choices (
    app text NOT NULL,
    category text NOT NULL,
    class text NOT NULL,  -- the category's, kept in step by the foreign key
    opt_in boolean NOT NULL,
    floor boolean NOT NULL,
    frequency text NOT NULL CONSTRAINT frequency_is_realtime_daily_or_weekly
        CHECK (frequency IN ('realtime', 'daily', 'weekly')),
    title jsonb,
    description jsonb,
    PRIMARY KEY (app, category),
    FOREIGN KEY (app, category, class) REFERENCES category (app, name, class) ON UPDATE CASCADE ON DELETE CASCADE
);

CREATE TABLE preference (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    app text NOT NULL,
    category text NOT NULL,
    class text NOT NULL,
    channel text REFERENCES channel,  -- null: every channel
    scope text,                       -- null: every event
    frequency text NOT NULL CONSTRAINT frequency_is_realtime_daily_weekly_or_off
        CHECK (frequency IN ('realtime', 'daily', 'weekly', 'off')),
    source source NOT NULL DEFAULT 'admin',
    CONSTRAINT one_preference_a_choice UNIQUE NULLS NOT DISTINCT (recipient_id, app, category, channel, scope),
    FOREIGN KEY (app, category, class) REFERENCES category (app, name, class) ON UPDATE CASCADE,
    FOREIGN KEY (app, scope) REFERENCES recipient_group ON DELETE CASCADE,
    CONSTRAINT transactional_messages_cannot_be_switched_off_or_digested
        CHECK (class <> 'transactional' OR frequency = 'realtime')
);
CREATE INDEX preference_by_category ON preference (app, category, frequency);

CREATE TABLE intensity_limit (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    app text NOT NULL,
    category text NOT NULL,
    class text NOT NULL CONSTRAINT transactional_messages_cannot_be_limited CHECK (class <> 'transactional'),
    intensity smallint NOT NULL CONSTRAINT intensity_is_0_to_5 CHECK (intensity BETWEEN 0 AND 5),
    source source NOT NULL DEFAULT 'admin',
    PRIMARY KEY (recipient_id, app, category),
    FOREIGN KEY (app, category, class) REFERENCES category (app, name, class) ON UPDATE CASCADE
);
CREATE INDEX intensity_limit_by_category ON intensity_limit (app, category);

-- The no of a bare address, which has no recipient to hold a preference.
CREATE TABLE address_opt_out (
    app text NOT NULL,
    category text NOT NULL,
    class text NOT NULL CONSTRAINT transactional_messages_cannot_be_left CHECK (class <> 'transactional'),
    digest text NOT NULL,
    PRIMARY KEY (app, category, digest),
    FOREIGN KEY (app, category, class) REFERENCES category (app, name, class) ON UPDATE CASCADE
);

-- In all three kinds of relation, a null channel stands for every channel of the category.
CREATE TABLE subscription (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    id bigint GENERATED ALWAYS AS IDENTITY,
    app text NOT NULL,
    category text NOT NULL,
    channel text REFERENCES channel,
    mode mode,
    source source NOT NULL,
    created_at timestamptz NOT NULL,
    CONSTRAINT one_subscription_a_channel UNIQUE NULLS NOT DISTINCT (recipient_id, app, category, channel),
    FOREIGN KEY (app, category) REFERENCES category
);
CREATE INDEX subscription_by_category ON subscription (app, category, id);

CREATE SEQUENCE enrollment_id;

CREATE TABLE enrollment (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    id bigint NOT NULL DEFAULT nextval('enrollment_id'),
    app text NOT NULL,
    category text NOT NULL,
    channel text REFERENCES channel,
    mode mode,
    source source NOT NULL,
    created_at timestamptz NOT NULL,
    CONSTRAINT one_enrollment_a_channel UNIQUE NULLS NOT DISTINCT (recipient_id, app, category, channel),
    FOREIGN KEY (app, category) REFERENCES category
);
CREATE INDEX enrollment_by_category ON enrollment (app, category, id);

CREATE TABLE group_enrollment (
    group_name text NOT NULL,
    id bigint NOT NULL DEFAULT nextval('enrollment_id'),
    app text NOT NULL,
    category text NOT NULL,
    channel text REFERENCES channel,
    mode mode,
    source source NOT NULL,
    created_at timestamptz NOT NULL,
    CONSTRAINT one_group_enrollment_a_channel UNIQUE NULLS NOT DISTINCT (app, category, group_name, channel),
    FOREIGN KEY (app, category) REFERENCES category,
    FOREIGN KEY (app, group_name) REFERENCES recipient_group ON DELETE CASCADE
);

-- What a recipient subscribes to by binding a contact on a channel.
CREATE TABLE default_subscription (
    app text NOT NULL,
    channel text NOT NULL REFERENCES channel,
    category text NOT NULL,
    PRIMARY KEY (app, channel, category),
    FOREIGN KEY (app, category) REFERENCES category ON DELETE CASCADE
);

-- TIDINGS_PUBLIC_URL, as the last command that had it reported it.
CREATE TABLE public_url (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    url text NOT NULL CONSTRAINT public_url_is_an_http_or_https_url CHECK (url ~ '^https?://[^[:space:]?#]*[^[:space:]?#/]$')
);

INSERT INTO reason VALUES
    ('no_relation',        'The category is opt_in, or the event needs a relation, and the recipient has none on this channel.'),
    ('needs_subscription', 'RSS, and promotion on an intrusive channel, reach only those who subscribed there.'),
    ('above_intensity',    'The channel is more intrusive than the recipient allows for this category.');
