CREATE OR REPLACE FUNCTION note_registration() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    NEW.registered_at := clock();
    RETURN NEW;
END
$$;
CREATE OR REPLACE TRIGGER note_registration BEFORE INSERT OR UPDATE OF platform ON contact
    FOR EACH ROW WHEN (NEW.platform = 'ios') EXECUTE FUNCTION note_registration();

-- Only for a day: a token that was imported long after it died must not be tried for ever.
CREATE OR REPLACE FUNCTION recent_registration(recipient_id bigint, contact_id bigint) RETURNS numeric
LANGUAGE sql STABLE AS $$
    SELECT extract(epoch FROM c.registered_at) FROM tidings_private.contact c
    WHERE c.recipient_id = recent_registration.recipient_id AND c.id = recent_registration.contact_id
      AND c.registered_at > tidings_private.clock() - interval '1 day'
$$;
