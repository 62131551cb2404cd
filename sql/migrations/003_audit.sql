CREATE TABLE audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    app text,
    subject text,
    recipient_id bigint,
    detail jsonb NOT NULL DEFAULT '{}'
);
CREATE INDEX audit_by_app ON audit (app, id);
CREATE INDEX audit_by_recipient ON audit (recipient_id) WHERE recipient_id IS NOT NULL;
