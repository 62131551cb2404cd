CREATE TABLE operator (
    name text PRIMARY KEY
        -- One spelling for each person, since a campaign needs two of them.
        CONSTRAINT operator_name_is_lower_case_letters_digits_or_an_email_address
        CHECK (name ~ '^[a-z0-9][a-z0-9_.@+-]{0,99}$'),
    rights text[] NOT NULL
        CONSTRAINT rights_are_view_and_perhaps_manage_or_campaigns
        CHECK (rights <@ '{view,manage,campaigns}' AND 'view' = ANY (rights))
);

CREATE TABLE token (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    app text REFERENCES app ON DELETE CASCADE,
    scopes text[]
        CONSTRAINT scopes_are_config_trigger_query_or_contacts
        CHECK (scopes <@ '{config,trigger,query,contacts}' AND scopes <> '{}'),
    operator text REFERENCES operator ON DELETE CASCADE,
    label text CONSTRAINT label_is_up_to_200_characters CHECK (length(label) <= 200),
    created_by text NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    last_used_at timestamptz,
    revoked_at timestamptz,
    CONSTRAINT token_has_one_holder CHECK (num_nonnulls(app, operator) = 1),
    CONSTRAINT only_an_apps_token_has_scopes CHECK ((app IS NULL) = (scopes IS NULL)),
    CONSTRAINT token_expires_in_the_future CHECK (expires_at > created_at)
);

-- Apart from `operator`, whose every change goes to the audit trail.
CREATE TABLE operator_password (
    operator text PRIMARY KEY REFERENCES operator ON DELETE CASCADE,
    hash text NOT NULL
);

CREATE TABLE operator_session (
    hash bytea PRIMARY KEY,
    operator text NOT NULL REFERENCES operator ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

CREATE TABLE sign_in_link (
    hash bytea PRIMARY KEY,
    operator text NOT NULL REFERENCES operator ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

-- Recent tries that have not succeeded. The name is hashed, since people type passwords into it.
CREATE TABLE sign_in_try (
    name_hash bytea NOT NULL,
    browser text,  -- null unless the operator has signed in from this browser before
    at timestamptz NOT NULL
);

INSERT INTO error_code VALUES ('TD120', 'too_many_tries', 429, 'Signing in has failed too often.');
