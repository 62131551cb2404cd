-- `digest` and `changed_at` remember what a feed last showed. That is decided when it is read, so only a read
-- can tell that it has changed.

CREATE TABLE public_feed (
    app text NOT NULL,
    category text NOT NULL,
    PRIMARY KEY (app, category),
    FOREIGN KEY (app, category) REFERENCES category ON DELETE CASCADE
);

CREATE TABLE public_feed_state (
    app text NOT NULL,
    category text NOT NULL,
    digest bytea NOT NULL,
    changed_at timestamptz NOT NULL,
    PRIMARY KEY (app, category),
    FOREIGN KEY (app, category) REFERENCES public_feed ON DELETE CASCADE
);

CREATE TABLE private_feed (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    app text NOT NULL REFERENCES app,
    token text NOT NULL UNIQUE,  -- in the clear, since its owner can ask to see it again
    digest bytea,
    changed_at timestamptz,
    PRIMARY KEY (recipient_id, app)
);

CREATE TYPE tidings.feed AS (title text, description text, changed_at timestamptz, items jsonb);
COMMENT ON TYPE tidings.feed IS 'An RSS feed. Its items, newest first, are {guid, subject, body, link, category, sent_at}.';

-- Feeds that have been turned off, so that a hub which never had one need not look for their events.
CREATE TABLE closed_feed (
    app text NOT NULL,
    category text NOT NULL,
    PRIMARY KEY (app, category)
);

INSERT INTO reason VALUES ('feed_off', 'The category''s public feed was turned off before the event was published.');
