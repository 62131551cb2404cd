-- The table is not named here: the triggers that carry the hook's id follow it through renames and restores.
CREATE TABLE hook (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    app text NOT NULL,
    name identifier NOT NULL,
    type text NOT NULL,
    operations text[] NOT NULL CONSTRAINT operations_are_insert_or_update
        CHECK (operations <@ '{insert,update}' AND operations <> '{}'),
    condition jsonb NOT NULL,
    recipient_column text,
    recipient_kind text NOT NULL,
    data_columns text[] NOT NULL,
    UNIQUE (app, name),
    FOREIGN KEY (app, type) REFERENCES event_type
);

-- Written in users' transactions, so no foreign key makes them lock the hook's row.
CREATE TABLE hook_fault (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL,
    app text NOT NULL,
    hook text NOT NULL,
    key jsonb,  -- the row's primary key; null if the whole statement was missed
    error text NOT NULL
);
CREATE INDEX hook_fault_by_app ON hook_fault (app, id);
CREATE INDEX hook_fault_by_age ON hook_fault (at);
