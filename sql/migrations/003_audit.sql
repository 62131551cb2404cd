-- Sequences do not commit in order, so a stream's rows get their seq after commit, from one tick
-- step at a time. A reader who has seen a seq has then seen all below it.
CREATE TABLE audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    app text,
    subject text,
    recipient_id bigint,
    detail jsonb NOT NULL DEFAULT '{}',
    seq bigint,
    trace_id text DEFAULT nullif(current_setting('tidings.trace_id', true), '')
);
CREATE INDEX audit_by_app ON audit (app, id);
CREATE INDEX audit_by_recipient ON audit (recipient_id) WHERE recipient_id IS NOT NULL;
CREATE INDEX audit_unnumbered ON audit (id) WHERE seq IS NULL;
CREATE UNIQUE INDEX audit_in_order ON audit (seq) WHERE seq IS NOT NULL;
CREATE INDEX audit_of_app_in_order ON audit (app, seq) WHERE seq IS NOT NULL;

CREATE SEQUENCE audit_seq;

-- Has a value once anyone has read the audit stream. A sequence, so that readers take no lock.
CREATE SEQUENCE audit_stream_is_read;
