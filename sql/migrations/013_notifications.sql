CREATE TABLE notification (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    event_id bigint NOT NULL,
    recipient_id bigint,
    contact_id bigint,
    campaign_id bigint,
    created_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    sent_at timestamptz,
    settled_at timestamptz,
    priority priority NOT NULL,
    template_id integer,
    attempts integer NOT NULL DEFAULT 0,  -- calls to providers
    tries integer NOT NULL DEFAULT 0,     -- rounds through the providers since the last replay
    replays integer NOT NULL DEFAULT 0,
    app text NOT NULL,
    type text NOT NULL,
    category text NOT NULL,
    class text NOT NULL,
    recipient text NOT NULL,
    channel text,
    address text,
    relation text,
    status text NOT NULL,
    reason text,
    detail text,
    withdrawn_for text,  -- the reason to discard it with, should the call in progress fail
    tried integer[],     -- the providers of this round
    snapshot jsonb,      -- the recipient as the template sees them, pinned by the first attempt
    variables jsonb,     -- template variables that do not come from the event
    provider text,
    provider_message_id text,
    subject text,
    body text,
    html text,
    text_id bigint,  -- a filed_text, which stands in for subject and body

    CONSTRAINT status_is_known CHECK (
        status IN ('queued', 'waiting', 'sent', 'delivered', 'digested', 'discarded', 'failed')),
    CONSTRAINT settled_exactly_when_final CHECK ((settled_at IS NULL) = (status IN ('queued', 'waiting'))),
    CONSTRAINT has_one_outcome CHECK (CASE
        WHEN status IN ('sent', 'delivered') THEN sent_at IS NOT NULL AND provider IS NOT NULL AND reason IS NULL
        WHEN status = 'failed' THEN true  -- a receipt can fail what was sent
        ELSE sent_at IS NULL END),
    CONSTRAINT all_but_success_has_a_reason CHECK (reason IS NOT NULL OR status IN ('queued', 'sent', 'delivered')),
    CONSTRAINT failure_has_its_detail CHECK (status <> 'failed' OR coalesce(detail, '') <> ''),
    CONSTRAINT times_are_in_order CHECK (created_at <= sent_at AND sent_at <= settled_at AND created_at <= settled_at),
    CONSTRAINT email_has_a_subject CHECK (sent_at IS NULL OR channel <> 'email' OR coalesce(subject, '') <> ''),
    CONSTRAINT attempts_are_not_negative CHECK (attempts >= 0 AND tries >= 0),
    CONSTRAINT deliverable_has_a_channel CHECK (channel IS NOT NULL OR status IN ('discarded', 'failed')),
    CONSTRAINT transactional_is_never_digested CHECK (class <> 'transactional' OR status <> 'digested'),
    -- A digest has no text of its own to promote: each item keeps its campaign.
    CONSTRAINT promotion_has_a_campaign
        CHECK (class <> 'promotional' OR campaign_id IS NOT NULL OR type = 'tidings.digest')
);
CREATE INDEX notification_by_event ON notification (event_id);
-- Only equality is asked of it, and comparing bytes is cheaper than collating.
CREATE INDEX notification_by_recipient ON notification (recipient text_pattern_ops);
-- For an app's log. On a hash, so that no other query on the app mistakes it for a selective one.
CREATE INDEX notification_by_app ON notification (hashtext(app), id);
CREATE INDEX notification_waiting ON notification (priority, due_at) WHERE status = 'waiting';
CREATE INDEX notification_failed ON notification (app, id) WHERE status = 'failed';
CREATE INDEX notification_by_provider_message ON notification (provider_message_id)
    WHERE provider_message_id IS NOT NULL;
-- Messages that were meant to go out and never did. They release their throttle keys.
CREATE INDEX notification_lost ON notification (event_id, recipient)
    WHERE status = 'failed' OR status = 'discarded' AND channel IS NOT NULL
                               AND reason IN ('muted', 'cancelled', 'contact_inactive');
CREATE INDEX notification_held ON notification (reason, id)
    WHERE status = 'waiting' AND reason IN ('muted', 'quiet_hours');
CREATE INDEX notification_failed_digest ON notification (recipient) WHERE status = 'failed' AND type = 'tidings.digest';
CREATE INDEX notification_without_provider ON notification (channel) WHERE reason = 'no_provider';

CREATE TABLE replay_schedule (
    app text NOT NULL REFERENCES app,
    name identifier NOT NULL,
    every duration NOT NULL,
    max_replays integer NOT NULL CONSTRAINT max_replays_is_positive CHECK (max_replays > 0),
    type text,
    channel text REFERENCES channel,
    reason text REFERENCES reason,
    PRIMARY KEY (app, name)
);

-- When each recurring job last ran.
CREATE TABLE recurrence (
    name text PRIMARY KEY,
    ran_at timestamptz NOT NULL
);
