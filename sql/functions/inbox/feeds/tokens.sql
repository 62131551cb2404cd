CREATE OR REPLACE FUNCTION tidings.feed_token(app text, recipient text) RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO private_feed (recipient_id, app, token)
    VALUES (require_recipient(feed_token.app, feed_token.recipient), feed_token.app, new_secret())
    ON CONFLICT ON CONSTRAINT private_feed_pkey DO NOTHING;
    SELECT f.token FROM private_feed f
    WHERE f.recipient_id = require_recipient(feed_token.app, feed_token.recipient) AND f.app = feed_token.app;
$$;
COMMENT ON FUNCTION tidings.feed_token IS
    'The token of a recipient''s private RSS feed, which is at /feeds/<token>.xml. It is issued when first asked for.';

CREATE OR REPLACE FUNCTION tidings.reset_feed_token(app text, recipient text) RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT audit('feed_token.reset', app, recipient, '{}', require_recipient(app, recipient));
    INSERT INTO private_feed (recipient_id, app, token)
    VALUES (require_recipient(reset_feed_token.app, reset_feed_token.recipient), reset_feed_token.app, new_secret())
    ON CONFLICT ON CONSTRAINT private_feed_pkey DO UPDATE SET token = excluded.token
    RETURNING token;
$$;
COMMENT ON FUNCTION tidings.reset_feed_token IS
    'Gives a recipient''s private RSS feed a new token. The old one stops working at once.';
GRANT EXECUTE ON FUNCTION tidings.feed_token, tidings.reset_feed_token TO tidings_admin, tidings_api;
