-- The hub's own messages are ordinary events, of types and in a category that no app can define.
ALTER TABLE category
    ADD is_system boolean NOT NULL DEFAULT false,
    ADD CONSTRAINT category_names_that_start_with_tidings_dot_are_reserved
        CHECK (is_system = starts_with(name, 'tidings.'));
ALTER TABLE event_type
    ADD is_system boolean NOT NULL DEFAULT false,
    ADD CONSTRAINT type_names_that_start_with_tidings_dot_are_reserved
        CHECK (is_system = starts_with(name, 'tidings.') AND is_system = starts_with(category, 'tidings.'));

-- Whom a message to a bare address was about, so that export and erasure find it.
CREATE TABLE system_event (
    event_id bigint PRIMARY KEY,
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE
);
CREATE INDEX system_event_by_recipient ON system_event (recipient_id);
