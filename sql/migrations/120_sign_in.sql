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
