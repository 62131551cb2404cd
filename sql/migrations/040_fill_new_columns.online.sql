-- Newest first, since those are the events that callers still acknowledge.
DO $$
DECLARE
    batch_end bigint := (SELECT max(id) FROM tidings.event);
    batch_start bigint;
BEGIN
    WHILE batch_end IS NOT NULL LOOP
        batch_start := (SELECT min(id) FROM (SELECT id FROM tidings.event WHERE id <= batch_end
                                             ORDER BY id DESC LIMIT 2000) batch);
        UPDATE tidings.event SET repeat_of = substring(detail FROM '^repeats event (\d+)$')::bigint
        WHERE id BETWEEN batch_start AND batch_end AND reason IN ('folded', 'state_unchanged') AND repeat_of IS NULL;
        COMMIT;
        batch_end := batch_start - 1;
    END LOOP;
END
$$;

CREATE INDEX CONCURRENTLY IF NOT EXISTS event_by_original ON tidings.event (repeat_of, id) WHERE reason = 'folded';

DROP INDEX CONCURRENTLY IF EXISTS tidings.event_folded;

-- An unanswered call stood in `tried` as the negative of its provider's id. The search ends before any row is locked.
UPDATE notification
SET tried = ARRAY(SELECT abs(id) FROM unnest(tried) id),
    unanswered = (SELECT array_agg(-id) FROM unnest(tried) id WHERE id < 0 AND -id <> ALL (tried))
WHERE id = ANY (ARRAY(SELECT id FROM notification WHERE 0 > ANY (tried))) AND 0 > ANY (tried) AND settled_at IS NULL;

CREATE INDEX CONCURRENTLY IF NOT EXISTS subscriber_by_category ON subscription (app, category, recipient_id);

CREATE INDEX CONCURRENTLY IF NOT EXISTS event_waiting_by_app ON tidings.event (app, timezone('UTC', due_at), id)
    WHERE status = 'waiting' AND due_at IS NOT NULL;

CREATE INDEX CONCURRENTLY IF NOT EXISTS notification_waiting_by_app ON notification (app, lane, timezone('UTC', due_at))
    WHERE status = 'waiting';
