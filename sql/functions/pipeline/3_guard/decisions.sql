-- Holds, discards or fails notifications that no worker holds. A wait ends no later than the expiry.
CREATE OR REPLACE FUNCTION apply_decisions(decisions decision[]) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF cardinality(decisions) > 0 THEN
        UPDATE notification n
        SET status = r.status, reason = r.reason, detail = coalesce(r.detail, n.detail), tried = NULL,
            unanswered = NULL,
            due_at = CASE WHEN r.status = 'waiting' THEN least(r.due_at, n.expires_at) ELSE n.due_at END,
            settled_at = CASE WHEN r.status <> 'waiting' THEN greatest(clock(), n.created_at) END
        FROM unnest(decisions) r
        WHERE n.id = r.id AND n.status IN ('queued', 'waiting', 'digested');
    END IF;
END
$$;

-- Discards what has not gone out. One that a worker holds is discarded only if that call fails.
CREATE OR REPLACE FUNCTION withdraw(ids bigint[], reason text) RETURNS integer
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    leased bigint[];
    idle decision[];
BEGIN
    ids := ARRAY(SELECT n.id FROM notification n WHERE n.id = ANY (ids) AND n.settled_at IS NULL
                 ORDER BY n.id FOR NO KEY UPDATE);
    leased := ARRAY(SELECT l.notification_id FROM lease l WHERE l.notification_id = ANY (ids));
    IF leased <> '{}' THEN
        UPDATE notification n SET withdrawn_for = reason WHERE n.id = ANY (leased);
    END IF;
    idle := ARRAY(SELECT new_decision(id, 'discarded', reason)
                  FROM (SELECT unnest(ids) EXCEPT SELECT unnest(leased)) rest (id));
    PERFORM apply_decisions(idle);
    RETURN cardinality(idle);
END
$$;
