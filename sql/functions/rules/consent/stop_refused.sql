-- Discards what a recipient has just refused and has not gone out. A row that is locked is being
-- claimed, settled or released, and meets the last check before it is sent.
CREATE OR REPLACE FUNCTION stop_refused(recipient_id bigint, app text, category text) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_variable
DECLARE
    name text := (SELECT r.external_id FROM recipient r WHERE r.id = recipient_id);
    refused record;
BEGIN
    FOR refused IN
        SELECT n.id, n.status, r.reason
        FROM (SELECT x.* FROM notification x
              WHERE x.recipient = name AND x.app = app AND x.category = category
                AND CASE WHEN x.status = 'digested' THEN awaits_digest(x.id) ELSE x.settled_at IS NULL END
              FOR NO KEY UPDATE SKIP LOCKED) n,
             refusal(n.recipient_id, n.app, n.category, n.channel, n.event_id, n.relation) r
    LOOP
        IF refused.status = 'digested' THEN
            PERFORM apply_decisions(ARRAY[new_decision(refused.id, 'discarded', refused.reason)]);
        ELSE
            PERFORM withdraw(ARRAY[refused.id], refused.reason);
        END IF;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION stop_refused_on_change() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM stop_refused(coalesce(NEW.recipient_id, OLD.recipient_id), coalesce(NEW.app, OLD.app),
                         coalesce(NEW.category, OLD.category));
    RETURN NULL;
END
$$;

-- Deferred, so that a caller's long transaction holds no notification that a worker is waiting for.
DROP TRIGGER IF EXISTS stop_refused ON preference;
CREATE CONSTRAINT TRIGGER stop_refused AFTER INSERT OR UPDATE OF frequency, channel, scope OR DELETE ON preference
    DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stop_refused_on_change();
DROP TRIGGER IF EXISTS stop_refused ON intensity_limit;
CREATE CONSTRAINT TRIGGER stop_refused AFTER INSERT OR UPDATE OF intensity ON intensity_limit
    DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stop_refused_on_change();
DROP TRIGGER IF EXISTS stop_refused ON subscription;
CREATE CONSTRAINT TRIGGER stop_refused AFTER DELETE ON subscription
    DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stop_refused_on_change();
DROP TRIGGER IF EXISTS stop_refused ON enrollment;
CREATE CONSTRAINT TRIGGER stop_refused AFTER DELETE ON enrollment
    DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stop_refused_on_change();

-- A bare address is on record under its masked name, which the opt-out does not hold.
CREATE OR REPLACE FUNCTION stop_refused_for_address() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM withdraw(ARRAY(
        SELECT n.id FROM notification n
        WHERE n.status = 'waiting' AND n.recipient_id IS NULL AND n.app = NEW.app AND n.category = NEW.category
          AND EXISTS (SELECT FROM address_refusal(n.app, n.category, n.address))
        FOR NO KEY UPDATE SKIP LOCKED), 'opted_out');
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER stop_refused AFTER INSERT ON address_opt_out FOR EACH ROW
    EXECUTE FUNCTION stop_refused_for_address();
