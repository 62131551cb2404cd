CREATE TYPE priority AS ENUM ('express', 'standard', 'bulk');

CREATE TABLE urgency (
    name text PRIMARY KEY,
    rank smallint NOT NULL UNIQUE,
    ceiling smallint NOT NULL
);
INSERT INTO urgency VALUES ('routine', 1, 1), ('normal', 2, 2), ('urgent', 3, 4), ('critical', 4, 5);

CREATE TABLE channel (
    name text PRIMARY KEY,
    intensity smallint NOT NULL,
    needs_contact boolean NOT NULL,
    in_all_channels boolean NOT NULL,
    -- Calls at once, for each worker and lane.
    concurrency integer NOT NULL CONSTRAINT concurrency_is_1_to_1000 CHECK (concurrency BETWEEN 1 AND 1000)
);
INSERT INTO channel VALUES
    ('rss',      0, false, false, 1),
    ('log',      0, false, true,  16),
    ('email',    1, true,  true,  8),
    ('inbox',    2, false, true,  64),
    ('webhook',  2, true,  true,  64),
    ('push',     3, true,  true,  64),
    ('telegram', 3, true,  true,  8),
    ('slack',    3, true,  true,  8),
    ('dingtalk', 3, true,  true,  8),
    ('feishu',   3, true,  true,  8),
    ('wecom',    3, true,  true,  8),
    ('wechat',   3, true,  true,  16),
    ('apprise',  3, true,  true,  8),
    ('sms',      4, true,  true,  16),
    ('voice',    5, true,  false, 4);

-- Why a notification or an event waits, was discarded or failed. Each subject adds its own.
CREATE TABLE reason (
    name text PRIMARY KEY,
    meaning text NOT NULL
);

-- A two-character sqlstate stands for its whole class.
CREATE TABLE error_code (
    sqlstate text PRIMARY KEY,
    code text NOT NULL,
    http_status smallint NOT NULL,
    meaning text NOT NULL
);
INSERT INTO error_code VALUES
    ('TD001', 'invalid',            422, 'An argument or column has a value that is not allowed.'),
    ('TD002', 'not_found',          404, 'The thing named does not exist.'),
    ('TD003', 'conflict',           409, 'The present state does not allow this.'),
    ('TD004', 'forbidden',          403, 'The caller may not do this.'),
    ('TD005', 'unauthenticated',    401, 'The token is missing, unknown or revoked.'),
    ('TD006', 'too_large',          413, 'Input is past a stated limit.'),
    ('TD007', 'unknown_event_type', 422, 'The app has no such event type.'),
    ('TD008', 'missing_key',        422, 'The data lacks a key that the event type requires.'),
    ('22',    'invalid',            422, 'PostgreSQL could not read a value.'),
    ('23',    'invalid',            422, 'A named constraint was broken.'),
    ('23505', 'conflict',           409, 'Something with this key exists already.'),
    ('54',    'too_large',          413, 'Input is past a limit of PostgreSQL.');
