-- An event with secrets has one live notification, so the secrets go in the step that ends it.
CREATE OR REPLACE FUNCTION wipe_secrets() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    ended bigint[];
BEGIN
    IF EXISTS (SELECT FROM event_secret) THEN
        ended := ARRAY(SELECT n.event_id FROM new_rows n WHERE n.class = 'transactional' AND n.settled_at IS NOT NULL);
        DELETE FROM event_secret s
        WHERE s.event_id = ANY (ended)
          AND NOT EXISTS (SELECT FROM notification n WHERE n.event_id = s.event_id AND n.settled_at IS NULL OFFSET 0);
    END IF;
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER t80_wipe_secrets_of_new AFTER INSERT ON notification REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION wipe_secrets();
CREATE OR REPLACE TRIGGER t80_wipe_secrets_of_changed AFTER UPDATE ON notification REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION wipe_secrets();
