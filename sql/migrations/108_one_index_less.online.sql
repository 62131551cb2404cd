-- Every index of this table costs each caller's INSERT, and the planner now finds states as it reads its batch.
DROP INDEX CONCURRENTLY IF EXISTS tidings.event_pending_with_state;
