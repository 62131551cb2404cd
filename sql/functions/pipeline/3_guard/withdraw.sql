-- Discards what has not gone out, and returns how many that was. One that a worker is sending is discarded only if
-- that call fails. It waits for no lock: what it cannot have now is left to a follow-up.
CREATE OR REPLACE FUNCTION withdraw(ids bigint[], reason text) RETURNS integer
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    taken record;
BEGIN
    IF cardinality(ids) = 0 THEN
        RETURN 0;
    ELSIF is_read_committed() THEN
        taken := withdraw_unlocked(ids, reason);
    ELSE
        taken := withdraw_unchanged(ids, reason, halvings => 5);
    END IF;
    IF taken.missed <> '{}' THEN
        PERFORM add_follow_up('withdrawal', jsonb_build_object('ids', taken.missed, 'reason', reason),
                              at_commit => false);
    END IF;
    RETURN taken.discarded;
END
$$;

CREATE OR REPLACE FUNCTION finish_withdrawal(job follow_up) RETURNS boolean
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    SELECT w.missed = '{}'
    FROM withdraw_unlocked(ARRAY(SELECT jsonb_array_elements_text(job.detail -> 'ids')::bigint),
                           job.detail ->> 'reason') w
$$;

CREATE OR REPLACE FUNCTION withdraw_unlocked(ids bigint[], reason text, OUT discarded integer, OUT missed bigint[])
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    locked bigint[];
    leased bigint[];
    idle bigint[];
BEGIN
    ids := ARRAY(SELECT n.id FROM notification n WHERE n.id = ANY (ids) AND is_unsent(n));
    -- An old snapshot cannot tell whether an item has gone into a digest since.
    locked := ARRAY(SELECT n.id FROM notification n
                    WHERE n.id = ANY (ids) AND (n.settled_at IS NULL OR n.status = 'digested' AND is_read_committed())
                    FOR NO KEY UPDATE SKIP LOCKED);
    missed := ARRAY(SELECT unnest(ids) EXCEPT SELECT unnest(locked));
    leased := ARRAY(SELECT l.notification_id FROM lease l WHERE l.notification_id = ANY (locked));
    IF leased <> '{}' THEN
        UPDATE notification n SET withdrawn_for = reason WHERE n.id = ANY (leased) AND n.withdrawn_for IS NULL;
    END IF;
    idle := ARRAY(SELECT unnest(locked) EXCEPT SELECT unnest(leased));
    PERFORM require_no_unseen_lease(idle) WHERE NOT is_read_committed();
    PERFORM apply_decisions(ARRAY(SELECT new_decision(id, 'discarded', reason) FROM unnest(idle) id));
    discarded := cardinality(idle);
END
$$;

CREATE OR REPLACE FUNCTION is_unsent(n notification) RETURNS boolean
LANGUAGE sql STABLE
AS $$ SELECT CASE WHEN n.status = 'digested' THEN tidings_private.awaits_digest(n.id) ELSE n.settled_at IS NULL END $$;

-- For an old snapshot. Halves the list, to get round those that a worker has changed since.
CREATE OR REPLACE FUNCTION withdraw_unchanged(
    ids bigint[], reason text, halvings integer, OUT discarded integer, OUT missed bigint[]
)
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    half integer := cardinality(ids) / 2;
BEGIN
    SELECT * INTO discarded, missed FROM withdraw_unlocked(ids, reason);
EXCEPTION WHEN serialization_failure THEN
    IF half = 0 OR halvings = 0 THEN
        SELECT 0, ids INTO discarded, missed;
    ELSE
        SELECT a.discarded + b.discarded, a.missed || b.missed INTO discarded, missed
        FROM withdraw_unchanged(ids[:half], reason, halvings - 1) a,
             withdraw_unchanged(ids[half + 1:], reason, halvings - 1) b;
    END IF;
END
$$;

-- A claim leaves its notifications unchanged, so an old snapshot shows them as idle. Only a unique key sees past it:
-- meeting a lease that the snapshot hides raises serialization_failure.
CREATE OR REPLACE FUNCTION require_no_unseen_lease(ids bigint[]) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO lease (notification_id, token, expires_at, provider_id, provider, template_id, snapshot)
    SELECT unnest(ids), 0, clock(), 0, '', 0, '{}' ON CONFLICT DO NOTHING;
    DELETE FROM lease l WHERE l.notification_id = ANY (ids);
$$;
