-- When an app lately sent confirmations to one mailbox or number. Two bindings at once take turns at its row.
CREATE TABLE mailbox_use (
    digest bytea NOT NULL,
    app text NOT NULL REFERENCES app,
    sent_at timestamptz[] NOT NULL,  -- the newest first
    PRIMARY KEY (digest, app)
);
CREATE INDEX mailbox_use_by_age ON mailbox_use ((sent_at[1]));

UPDATE error_code SET meaning = 'Too many bindings were started in an hour, for one recipient or to one mailbox.'
WHERE code = 'too_many_bindings';
