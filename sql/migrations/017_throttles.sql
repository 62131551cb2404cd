-- For a category, or for one event type in place of its category's. A period of zero means always.
CREATE TABLE throttle (
    app text NOT NULL,
    category text,
    type text,
    period interval NOT NULL,
    CONSTRAINT one_throttle_a_subject UNIQUE NULLS NOT DISTINCT (app, category, type),
    CONSTRAINT throttle_is_for_a_category_or_a_type CHECK (num_nonnulls(category, type) = 1),
    FOREIGN KEY (app, category) REFERENCES category ON DELETE CASCADE,
    FOREIGN KEY (app, type) REFERENCES event_type ON DELETE CASCADE
);

CREATE TABLE recipient_throttle (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    app text NOT NULL,
    category text NOT NULL,
    period interval NOT NULL,
    PRIMARY KEY (recipient_id, app, category),
    FOREIGN KEY (app, category) REFERENCES category ON DELETE CASCADE
);
CREATE INDEX recipient_throttle_by_category ON recipient_throttle (app, category);

-- The last event with a key that reached a recipient. A bare address is recipient 0, and part of the key.
CREATE TABLE throttle_key (
    recipient_id bigint NOT NULL,
    event_id bigint NOT NULL,
    passed_at timestamptz NOT NULL,
    until timestamptz NOT NULL,
    rank smallint NOT NULL,
    key bytea NOT NULL,
    PRIMARY KEY (recipient_id, key)
);
CREATE INDEX throttle_key_by_end ON throttle_key (until);

INSERT INTO reason VALUES
    ('throttled', 'The recipient already got an event with this key within the throttle''s window.');
