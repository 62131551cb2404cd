CREATE OR REPLACE FUNCTION tidings.feed_token(app text, recipient text) RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO private_feed (recipient_id, app, token) VALUES (require_recipient($1, $2), $1, new_secret())
    ON CONFLICT ON CONSTRAINT private_feed_pkey DO NOTHING;
    SELECT f.token FROM private_feed f WHERE f.recipient_id = require_recipient($1, $2) AND f.app = $1;
$$;
COMMENT ON FUNCTION tidings.feed_token IS
    'The token of a recipient''s private RSS feed, which is at /feeds/<token>.xml. It is issued when first asked for.';

CREATE OR REPLACE FUNCTION tidings.reset_feed_token(app text, recipient text) RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT audit('feed_token.reset', $1, $2, '{}', require_recipient($1, $2));
    INSERT INTO private_feed (recipient_id, app, token) VALUES (require_recipient($1, $2), $1, new_secret())
    ON CONFLICT ON CONSTRAINT private_feed_pkey DO UPDATE SET token = excluded.token
    RETURNING token;
$$;
COMMENT ON FUNCTION tidings.reset_feed_token IS
    'Gives a recipient''s private RSS feed a new token. The old one stops working at once.';
GRANT EXECUTE ON FUNCTION tidings.feed_token, tidings.reset_feed_token TO tidings_admin, tidings_api;
