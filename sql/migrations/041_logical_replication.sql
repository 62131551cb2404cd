-- A published table refuses updates and deletes unless it has a replica identity. These have no key, or one with
-- nulls in it. Using the whole row needs no index, and costs nothing unless wal_level is logical.
ALTER TABLE chain_nudge REPLICA IDENTITY FULL;
ALTER TABLE enrollment REPLICA IDENTITY FULL;
ALTER TABLE escalation_policy REPLICA IDENTITY FULL;
ALTER TABLE function_hang REPLICA IDENTITY FULL;
ALTER TABLE group_enrollment REPLICA IDENTITY FULL;
ALTER TABLE inbox_entry REPLICA IDENTITY FULL;
ALTER TABLE mute REPLICA IDENTITY FULL;
ALTER TABLE parked_report REPLICA IDENTITY FULL;
ALTER TABLE preference REPLICA IDENTITY FULL;
ALTER TABLE provider_call REPLICA IDENTITY FULL;
ALTER TABLE sign_in_try REPLICA IDENTITY FULL;
ALTER TABLE subscription REPLICA IDENTITY FULL;
ALTER TABLE throttle REPLICA IDENTITY FULL;
ALTER TABLE total REPLICA IDENTITY FULL;
ALTER TABLE total_change REPLICA IDENTITY FULL;

DO $$
DECLARE
    part regclass;
BEGIN
    FOR part IN SELECT inhrelid FROM pg_inherits WHERE inhparent = 'inbox_entry'::regclass LOOP
        EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', part);
    END LOOP;
END
$$;

-- Logical replication carries neither sequences nor new tables, so these rows tell a replica of both.
CREATE TABLE sequence_mark (
    name text PRIMARY KEY,
    reached bigint NOT NULL
);

CREATE TABLE inbox_day (
    starts_at timestamptz PRIMARY KEY
);
