-- These fire only with session_replication_role = replica, as when rows arrive by replication.
CREATE OR REPLACE TRIGGER follow AFTER INSERT OR UPDATE ON sequence_mark
FOR EACH ROW EXECUTE FUNCTION follow_sequence_mark();
ALTER TABLE sequence_mark ENABLE REPLICA TRIGGER follow;

CREATE OR REPLACE TRIGGER follow AFTER INSERT ON inbox_day FOR EACH ROW EXECUTE FUNCTION follow_inbox_day();
ALTER TABLE inbox_day ENABLE REPLICA TRIGGER follow;

-- A replicated event has its category. One without was sent from a session in that mode.
CREATE OR REPLACE TRIGGER accept_as_replica BEFORE INSERT ON tidings.event
FOR EACH ROW WHEN (NEW.category IS NULL) EXECUTE FUNCTION accept_event();
ALTER TABLE tidings.event ENABLE REPLICA TRIGGER accept_as_replica;

-- This file follows every migration, so a new sequence has its mark before any worker runs.
DELETE FROM sequence_mark WHERE to_regclass(name) IS NULL;
SELECT mark_sequences();
