CREATE DOMAIN identifier AS text
    CONSTRAINT name_is_up_to_100_letters_digits_dots_dashes_or_underscores
    CHECK (VALUE ~ '^[[:alnum:]_][[:alnum:]_.-]*$' AND length(VALUE) <= 100);

CREATE DOMAIN mode AS text
    CONSTRAINT mode_is_fixed_parallel_or_escalation CHECK (VALUE IN ('fixed', 'parallel', 'escalation'));

CREATE DOMAIN try_limit AS integer CONSTRAINT max_tries_is_1_to_1000 CHECK (VALUE BETWEEN 1 AND 1000);

CREATE DOMAIN duration AS interval
    CONSTRAINT duration_is_over_zero_and_up_to_10_years CHECK (VALUE > '0' AND VALUE <= '10 years');

CREATE TABLE hub (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    time_zone text NOT NULL DEFAULT 'UTC',
    max_tries try_limit NOT NULL DEFAULT 50,
    max_retry_delay duration NOT NULL DEFAULT '15 minutes'
);
INSERT INTO hub DEFAULT VALUES;

CREATE TABLE directory (
    name identifier PRIMARY KEY
);

CREATE TABLE app (
    name identifier PRIMARY KEY,
    directory text NOT NULL REFERENCES directory,
    time_zone text
);

CREATE TABLE producer (
    app text NOT NULL REFERENCES app,
    role text NOT NULL,
    PRIMARY KEY (app, role)
);

-- The hub's own messages are ordinary events, of system types and categories that no app can define.
CREATE TABLE category (
    app text NOT NULL REFERENCES app,
    name identifier NOT NULL,
    class text NOT NULL CONSTRAINT class_is_transactional_operational_or_promotional
        CHECK (class IN ('transactional', 'operational', 'promotional')),
    channels text[],  -- null: all channels
    urgency text NOT NULL REFERENCES urgency,
    mode mode,
    is_system boolean NOT NULL DEFAULT false,
    PRIMARY KEY (app, name),
    UNIQUE (app, name, class),
    CONSTRAINT category_names_that_start_with_tidings_dot_are_reserved
        CHECK (is_system = starts_with(name, 'tidings.'))
);

CREATE TABLE event_type (
    app text NOT NULL,
    name identifier NOT NULL,
    category text NOT NULL,
    requires text[] NOT NULL DEFAULT '{}',
    secrets text[] NOT NULL DEFAULT '{}',
    recipients text[] NOT NULL DEFAULT '{}',
    channels text[],
    urgency text REFERENCES urgency,
    mode mode,
    expires_after duration,
    max_tries try_limit,
    max_retry_delay duration,
    is_system boolean NOT NULL DEFAULT false,
    PRIMARY KEY (app, name),
    FOREIGN KEY (app, category) REFERENCES category,
    CONSTRAINT data_keys_are_not_null CHECK (array_position(requires || secrets, NULL) IS NULL),
    CONSTRAINT type_names_that_start_with_tidings_dot_are_reserved
        CHECK (is_system = starts_with(name, 'tidings.') AND is_system = starts_with(category, 'tidings.'))
);

-- A caller may have inserted an event of this type, and not yet committed, when it was deleted.
CREATE TABLE deleted_type (
    app text NOT NULL,
    name text NOT NULL,
    PRIMARY KEY (app, name)
);

INSERT INTO reason VALUES ('type_deleted', 'The event type was deleted while the event was being inserted.');
