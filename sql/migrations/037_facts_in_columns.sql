-- What the rules need to know of a reason.
ALTER TABLE reason
    -- An event stopped for it is not yet due, or was seen before. It ends no chain and adds to no streak.
    ADD is_no_occurrence boolean NOT NULL DEFAULT false,
    -- An event stopped for it did occur, but adds to no streak.
    ADD skips_streaks boolean NOT NULL DEFAULT false,
    -- An event ended for it was news that nobody heard, so a return to the state before it is no repeat.
    ADD loses_news boolean NOT NULL DEFAULT false,
    -- How long a message that waits for it may keep a later state waiting. Null: for as long as it takes.
    ADD delays_later_states_for interval DEFAULT '30 seconds',
    -- It is a step of a chain that has not been released.
    ADD awaits_step boolean NOT NULL DEFAULT false,
    -- The wait is on purpose, so a chain still counts on the message to arrive.
    ADD is_planned_wait boolean NOT NULL DEFAULT false,
    -- While all of a step waits for it, the time to answer does not run.
    ADD pauses_chain boolean NOT NULL DEFAULT false,
    -- The chain itself ended the message, so that is no trouble.
    ADD is_chain_ending boolean NOT NULL DEFAULT false,
    -- A responder left out for it does not count as unreachable.
    ADD excuses_responder boolean NOT NULL DEFAULT false,
    -- Set if the message waits in a line for a provider's capacity. The lowest is the shortest wait.
    ADD line_rank smallint;

UPDATE reason SET
    is_no_occurrence = name IN ('duplicate', 'scheduled'),
    skips_streaks = name = 'muted',
    loses_news = name IN ('muted', 'rate_limited', 'filtered', 'expired', 'plan_error'),
    delays_later_states_for = CASE WHEN name IN ('retry', 'quiet_hours', 'muted') THEN '0'
                                   WHEN name NOT IN ('key_order', 'no_provider') THEN delays_later_states_for END,
    awaits_step = name IN ('escalation', 'last_resort'),
    is_planned_wait = name IN ('escalation', 'last_resort', 'quiet_hours', 'muted', 'key_order', 'provider_rate'),
    pauses_chain = name IN ('quiet_hours', 'muted'),
    is_chain_ending = name IN ('acknowledged', 'recovered', 'not_needed'),
    excuses_responder = name IN ('acknowledged', 'recovered', 'superseded', 'cancelled', 'excluded', 'throttled'),
    line_rank = array_position('{provider_rate,cooldown,quota_exhausted}', name);

-- The event that a folded event, or one whose state is unchanged, repeats.
ALTER TABLE tidings.event ADD repeat_of bigint;
ALTER TYPE decision ADD ATTRIBUTE repeat_of bigint;
-- The folds that are open need it at once, for their summaries. The next migration does the history.
DO $$
DECLARE
    original bigint;
BEGIN
    FOR original IN SELECT event_id FROM open_fold LOOP
        UPDATE tidings.event SET repeat_of = original WHERE reason = 'folded' AND detail = 'repeats event ' || original;
    END LOOP;
END
$$;

-- Those of the providers in `tried` whose one call went unanswered, and that get a second.
ALTER TABLE notification ADD unanswered integer[];
ALTER TYPE routing_key ADD ATTRIBUTE unanswered integer[];

-- What the rate limits still allow while a batch of events is judged. The first three lists run in step.
CREATE TYPE rate_budget AS (
    limit_ids integer[],
    remaining bigint[],
    transactional_remaining bigint[],
    held_types text[]  -- with their apps; their later events wait behind those that this batch held
);

-- Every transaction of a worker or a server looks for these.
CREATE INDEX breaking_step ON installed_step (name) WHERE name LIKE 'migrations/%.breaking.sql';
