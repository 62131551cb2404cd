ALTER TABLE contact
    ADD bound_at timestamptz,  -- when its owner proved it; null if it was written directly
    ADD provider_id integer REFERENCES provider ON DELETE SET NULL,  -- the bot or account that it was bound through
    ADD device_directory text,
    ADD CONSTRAINT devices_and_no_others_name_their_directory CHECK ((channel = 'push') = (device_directory IS NOT NULL));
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
