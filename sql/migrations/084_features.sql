-- What a batch of events can need of the planner's steps.
CREATE TYPE features AS (
    relations boolean, preferences boolean, digests boolean, campaigns boolean, unread_waits boolean,
    idempotency boolean, send_times boolean, chunks boolean, sequences boolean, feeds boolean, secrets boolean,
    states boolean, rules_in_turn boolean, throttles boolean, quiet_hours boolean, strong_contacts boolean,
    streaks boolean, deletions boolean, mutes boolean
);
