-- The columns of tidings.event that a caller may leave null. send, explain, the right to insert, summaries and the
-- worker's jobs are all made from these rows.
CREATE TABLE event_option (
    place integer PRIMARY KEY,  -- among the parameters of send, where a new one goes last
    name text NOT NULL UNIQUE,
    in_summary boolean NOT NULL,  -- the summary of folded events takes it from the latest of them
    in_job boolean NOT NULL,      -- the worker gets it, in tidings.job.options
    meaning text NOT NULL
);
INSERT INTO event_option VALUES
    (1,  'idempotency_key', false, false,
     'A later event of the app with the same key sends nothing and is recorded as duplicate.'),
    (2,  'dedup_key',       true,  false,
     'Names the thing that the event is about. Events that share it are planned in order.'),
    (3,  'state',           false, true,  'The state of the thing that dedup_key names.'),
    (4,  'urgency',         true,  false, 'routine, normal, urgent or critical. Caps how intrusive a channel may be.'),
    (5,  'mode',            true,  false, 'fixed, parallel or escalation.'),
    (6,  'relation',        true,  false, 'subscription or enrollment: reach only those with this relation.'),
    (7,  'send_at',         false, false, 'Not before this time.'),
    (8,  'expires_at',      true,  false,
     'Not after this time. Left out: 72 hours after it is due, or 15 minutes with secrets.'),
    (9,  'trace_id',        true,  true,  'Your own id for following the event.'),
    (10, 'link',            true,  true,  'The deep link, at most 2,000 bytes.'),
    (11, 'exclude',         true,  false, 'Up to 1,000 recipient ids to leave out.'),
    (12, 'scope',           true,  false, 'The group whose scoped preferences apply.'),
    (13, 'thread_key',      true,  true,  'Groups related messages.'),
    (14, 'attachments',     false, false,
     'Up to 10 of {filename, content_type, content}, content in base64, 10 MB in all. Email only.'),
    (15, 'reply_to',        true,  true,  'The Reply-To of an email.');

-- What a job is built from. A text for an inbox or a feed has no lease and no provider.
CREATE TYPE job_source AS (
    notification_id bigint, template_id integer, snapshot jsonb, token bigint, provider_id integer, provider text
);
