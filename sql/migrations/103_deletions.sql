-- A caller may have inserted an event of this type, and not yet committed, when it was deleted.
CREATE TABLE deleted_type (
    app text NOT NULL,
    name text NOT NULL,
    PRIMARY KEY (app, name)
);

INSERT INTO reason VALUES ('type_deleted', 'The event type was deleted while the event was being inserted.');
