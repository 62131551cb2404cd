-- Every write that leaves a row `queued` puts it on its lane. Claim skips a message that is stale.
CREATE OR REPLACE FUNCTION enqueue_notifications() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    batches send_batch[] := ARRAY(
        SELECT (n.channel, n.lane, n.app, n.class, n.platform, n.host, array_agg(n.id ORDER BY n.id))::send_batch
        FROM (SELECT x.id, x.channel, x.lane, x.app, x.class, host_part(x.address) AS host,
                     routed_platform(x.channel, x.type, x.recipient_id, x.contact_id) AS platform
              FROM new_rows x WHERE x.status = 'queued') n
        GROUP BY n.channel, n.lane, n.app, n.class, n.platform, n.host);
BEGIN
    IF batches <> '{}' THEN
        PERFORM queue_batches(batches);
    END IF;
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER t90_enqueue_new AFTER INSERT ON notification REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION enqueue_notifications();
CREATE OR REPLACE TRIGGER t90_enqueue_changed AFTER UPDATE ON notification REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION enqueue_notifications();

-- Only tells hosts apart, at a tenth of the cost of parsing the URL.
CREATE OR REPLACE FUNCTION host_part(address text) RETURNS text
LANGUAGE sql IMMUTABLE
AS $$ SELECT split_part(address, '/', 3) $$;

CREATE OR REPLACE FUNCTION routed_platform(channel text, type text, recipient_id bigint, contact_id bigint) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN channel = 'push' THEN tidings_private.platform_of(recipient_id, contact_id)
                WHEN type = 'tidings.callback' THEN 'callback' END
$$;

-- A message holds up to 100 ids, of which a claim takes as many as it needs.
CREATE OR REPLACE FUNCTION queue_batches(batches send_batch[]) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    messages jsonb[];
    headers jsonb[];
    wake text[];
    unserved bigint[];
BEGIN
    WITH batch AS (
        SELECT b.*, is_pull_channel(b.channel) AS is_pulled,
               is_pull_channel(b.channel) OR b.channel IN (SELECT s.channel FROM served_channel s) AS is_served
        FROM unnest(batches) b),
    -- Looked up once for each kind of message, not for each host.
    kind AS MATERIALIZED (
        SELECT k.*, first.id AS provider_id, first.address_is_url
        FROM (SELECT DISTINCT b.channel, b.app, b.class, b.platform FROM batch b WHERE NOT b.is_pulled) k
        LEFT JOIN LATERAL (SELECT p.id, (SELECT t.address_is_url FROM provider_type t WHERE t.name = p.type)
                           FROM providers_for(k.channel, k.app, k.class, k.platform) p LIMIT 1) first ON true),
    placed AS (
        SELECT b.ids, CASE WHEN b.is_pulled THEN 'file' ELSE b.channel || ' ' || b.lane END AS notice,
               CASE WHEN b.is_pulled THEN group_named('file', b.lane, b.app)
                    -- A hash, since a URL can have a token where its host would be.
                    WHEN k.address_is_url THEN group_named(b.channel, b.lane, concat(b.app, ' @', hashtext(b.host)))
                    ELSE group_named(b.channel, b.lane, concat('#', k.provider_id, ' ', b.app)) END AS queue_group
        FROM batch b
        LEFT JOIN kind k ON (k.channel, k.app, k.class) = (b.channel, b.app, b.class)
                        AND k.platform IS NOT DISTINCT FROM b.platform
        WHERE b.is_served)
    SELECT array_agg(to_jsonb(p.ids[start:start + 99])), array_agg(group_header(p.queue_group)),
           ARRAY(SELECT DISTINCT x.notice FROM placed x), ARRAY(SELECT unnest(b.ids) FROM batch b WHERE NOT b.is_served)
    INTO messages, headers, wake, unserved
    FROM placed p, generate_series(1, cardinality(p.ids), 100) start;

    IF messages IS NOT NULL THEN
        PERFORM count(*) FROM tidings_pgmq.send_batch('send', messages, headers, timestamptz 'epoch');
        PERFORM wake_workers(about) FROM unnest(wake) about;
    END IF;
    IF unserved <> '{}' THEN
        PERFORM wait_for_provider(unserved, clock());
    END IF;
END
$$;
