-- Apart from its function, so that changing the function takes no lock that callers would wait on.
CREATE OR REPLACE TRIGGER accept BEFORE INSERT ON tidings.event FOR EACH ROW EXECUTE FUNCTION accept_event();

COMMENT ON TABLE tidings.event IS
    'Insert a row to notify someone. It commits or rolls back with your transaction. Read it back through event_log.';
DO $$
DECLARE
    entry record;
BEGIN
    FOR entry IN SELECT * FROM (VALUES
        ('id', 'Set by the hub. tidings.send returns it.'),
        ('app', 'The app that sends.'),
        ('type', 'One of the app''s event types.'),
        ('recipients',
         'Up to 10,000 of: an id, user:ID, group:NAME, subscribers:, or in a transactional category email:ADDRESS, '
         'sms:NUMBER or voice:NUMBER. Left out or null: the event type''s. '
         'If it has none, only an event that leaves them out goes to a public feed.'),
        ('data', 'A JSON object of at most 256 KB and 32 levels: the template''s variables.'),
        ('idempotency_key', 'A later event of the app with the same key sends nothing and is recorded as duplicate.'),
        ('dedup_key', 'Names the thing that the event is about. Events that share it are planned in order.'),
        ('state', 'The state of the thing that dedup_key names.'),
        ('urgency', 'routine, normal, urgent or critical. Caps how intrusive a channel may be.'),
        ('mode', 'fixed, parallel or escalation.'),
        ('relation', 'subscription or enrollment: reach only those with this relation.'),
        ('send_at', 'Not before this time.'),
        ('expires_at', 'Not after this time. Left out: 72 hours after it is due, or 15 minutes with secrets.'),
        ('trace_id', 'Your own id for following the event.'),
        ('link', 'The deep link, at most 2,000 bytes.'),
        ('exclude', 'Up to 1,000 recipient ids to leave out.'),
        ('scope', 'The group whose scoped preferences apply.'),
        ('thread_key', 'Groups related messages.'),
        ('attachments', 'Up to 10 of {filename, content_type, content}, content in base64, 10 MB in all. Email only.'),
        ('reply_to', 'The Reply-To of an email.'),
        ('category', 'Set by the hub, from the event type.'),
        ('class', 'Set by the hub, from the category.'),
        ('priority', 'Set by the hub: the express, standard or bulk lane.'),
        ('sent_by', 'Set by the hub: the database role that inserted it.'),
        ('created_at', 'Set by the hub.'),
        ('payload_bytes', 'Set by the hub: the size of data and attachments.'),
        ('has_secrets', 'Set by the hub, from the event type.'),
        ('campaign_id', 'Set by the hub: the campaign that sent it.'),
        ('template_id', 'Set by the hub: a template version to use instead of the current one.'),
        ('status', 'Set by the hub: pending, waiting, planning, planned, discarded or failed.'),
        ('reason', 'Set by the hub: why it waits, was discarded or failed.'),
        ('detail', 'Set by the hub: more on the reason.'),
        ('due_at', 'Set by the hub: when a waiting event is looked at again.'),
        ('cancelled_at', 'Set by cancel_event.')
    ) described (name, meaning) LOOP
        EXECUTE format('COMMENT ON COLUMN tidings.event.%I IS %L', entry.name, entry.meaning);
    END LOOP;
END
$$;
