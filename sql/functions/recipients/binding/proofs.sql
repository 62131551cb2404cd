-- The ways in which a recipient proves an address. Each returns what came of it and raises no
-- error, since an error would roll back the count of wrong guesses.

CREATE OR REPLACE FUNCTION live_binding(token text, channel text) RETURNS SETOF tidings_private.binding
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT * FROM binding b WHERE b.token_hash = token_hash(live_binding.token) AND b.channel = live_binding.channel
                                AND b.expires_at > clock() $$;

CREATE OR REPLACE FUNCTION spend_binding(invitation tidings_private.binding, address text) RETURNS text
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM FROM recipient r WHERE r.id = invitation.recipient_id FOR NO KEY UPDATE;
    UPDATE binding b SET token_hash = NULL
    WHERE b.recipient_id = invitation.recipient_id AND b.id = invitation.id AND b.token_hash IS NOT NULL;
    RETURN CASE WHEN FOUND THEN accept_proof(invitation, address) ELSE 'expired' END;
END
$$;

CREATE OR REPLACE FUNCTION tidings.email_binding(token text) RETURNS TABLE (app text, address text, locale text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT b.app, tidings.mask_address(b.channel, b.address), r.locale
    FROM live_binding(email_binding.token, 'email') b JOIN recipient r ON r.id = b.recipient_id
$$;
COMMENT ON FUNCTION tidings.email_binding IS
    'What the token in an email link would confirm. No row once it is spent or expired.';

CREATE OR REPLACE FUNCTION tidings.confirm_email(token text) RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT coalesce((SELECT spend_binding(b, b.address) FROM live_binding(confirm_email.token, 'email') b),
                      'expired') $$;
COMMENT ON FUNCTION tidings.confirm_email IS 'Spends the token in an email link. Returns active, pending or expired.';

CREATE OR REPLACE FUNCTION tidings.confirm_code(app text, recipient text, code text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    recipient_id bigint := require_recipient(app, recipient);
    invitation binding;
BEGIN
    PERFORM FROM recipient r WHERE r.id = recipient_id FOR NO KEY UPDATE;
    SELECT * INTO invitation FROM binding b
    WHERE b.recipient_id = recipient_id AND b.app = app AND b.channel = 'sms' AND b.token_hash IS NOT NULL
      AND b.expires_at > clock() AND b.wrong_guesses < 5;
    IF NOT FOUND THEN
        RETURN 'expired';
    ELSIF invitation.token_hash = code_hash(recipient_id,
                                            regexp_replace(normalize(code, NFKC), '[[:space:]-]', '', 'g')) THEN
        RETURN spend_binding(invitation, invitation.address);
    END IF;
    UPDATE binding b SET wrong_guesses = b.wrong_guesses + 1
    WHERE b.recipient_id = recipient_id AND b.id = invitation.id;
    RETURN 'wrong_code';
END
$$;
COMMENT ON FUNCTION tidings.confirm_code IS
    'Checks the code that a recipient got by SMS. Returns active, pending, wrong_code, or expired: after 15 minutes '
    'or 5 wrong guesses.';

CREATE OR REPLACE FUNCTION tidings.bind_chat(provider text, token text, address text) RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT coalesce((SELECT spend_binding(b, bind_chat.address)
                     FROM provider p, live_binding(bind_chat.token, p.channel) b
                     WHERE p.name = bind_chat.provider AND b.provider_id = p.id), 'expired')
$$;
COMMENT ON FUNCTION tidings.bind_chat IS
    'Spends a token that reached a Telegram bot or a WeChat account from this chat. '
    'Returns active, pending or expired.';

GRANT EXECUTE ON FUNCTION tidings.email_binding, tidings.confirm_email, tidings.confirm_code, tidings.bind_chat
    TO tidings_admin, tidings_api;
