-- Where an app's critical events make their strong contact, if not by SMS.
CREATE TABLE critical_channel (
    app text PRIMARY KEY REFERENCES app,
    channel text NOT NULL REFERENCES channel
);

CREATE TABLE critical_consent (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    app text NOT NULL REFERENCES app,
    given_at timestamptz NOT NULL,
    PRIMARY KEY (recipient_id, app)
);

CREATE TABLE voice_consent (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    app text NOT NULL REFERENCES app,
    given_at timestamptz NOT NULL,
    PRIMARY KEY (recipient_id, app)
);

CREATE TABLE voice_switch (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    enabled boolean NOT NULL DEFAULT false
);
INSERT INTO voice_switch DEFAULT VALUES;

INSERT INTO reason VALUES
    ('voice_not_allowed', 'A call needs a critical event, the operator''s switch and the recipient''s consent.');
