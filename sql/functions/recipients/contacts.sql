CREATE OR REPLACE FUNCTION check_contact() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    NEW.address := checked_address(NEW.channel, NEW.address);
    PERFORM require_sealed('a contact''s secret', NEW.secret);
    RETURN NEW;
END
$$;
CREATE OR REPLACE TRIGGER check_contact BEFORE INSERT OR UPDATE OF address, secret ON contact
    FOR EACH ROW EXECUTE FUNCTION check_contact();

CREATE OR REPLACE FUNCTION tidings.set_contact(
    app text, recipient text, channel text, address text, secret text DEFAULT NULL, platform text DEFAULT NULL
) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    recipient_id bigint := ensure_recipient(app, recipient);
BEGIN
    PERFORM require_channel(channel);
    IF NOT (SELECT c.needs_contact FROM channel c WHERE c.name = channel) THEN
        PERFORM refuse('invalid', format('channel "%s" has no addresses: it reaches every recipient', channel));
    END IF;
    address := checked_address(channel, address);
    IF channel <> 'push' THEN
        DELETE FROM contact c WHERE c.recipient_id = recipient_id AND c.channel = channel AND c.address <> address;
    END IF;
    INSERT INTO contact (recipient_id, channel, address, secret, platform)
    VALUES (recipient_id, channel, address, secret, platform)
    ON CONFLICT ON CONSTRAINT contact_recipient_id_channel_address_key DO UPDATE
        SET status = 'active', secret = excluded.secret, platform = excluded.platform;
END
$$;
COMMENT ON FUNCTION tidings.set_contact IS
    'Sets a recipient''s address on a channel, or adds a push device. Creates the recipient if new. secret signs calls to this endpoint alone.';
GRANT EXECUTE ON FUNCTION tidings.set_contact TO tidings_admin, tidings_api;
