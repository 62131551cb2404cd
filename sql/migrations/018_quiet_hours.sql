CREATE TABLE app_quiet_hours (
    app text PRIMARY KEY REFERENCES app ON DELETE CASCADE,
    starts time NOT NULL,
    ends time NOT NULL
);

CREATE TABLE quiet_hours (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    app text NOT NULL REFERENCES app ON DELETE CASCADE,
    starts time NOT NULL,
    ends time NOT NULL,
    PRIMARY KEY (recipient_id, app)
);

-- After a setting has changed, the tick works through what it held, in order of id.
CREATE TABLE recheck (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    reason text NOT NULL,
    app text,
    type text,
    due_at timestamptz NOT NULL,
    is_last_round boolean NOT NULL DEFAULT false,
    after_event bigint NOT NULL DEFAULT 0,
    after_notification bigint NOT NULL DEFAULT 0
);

INSERT INTO reason VALUES ('quiet_hours', 'It waits for the end of the recipient''s or the app''s quiet hours.');
