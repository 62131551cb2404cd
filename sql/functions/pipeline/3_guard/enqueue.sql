-- Every write that leaves a row `queued` puts it on its lane. A message holds up to 100 ids, of which a claim takes as
-- many as it needs. Claim skips an id that is stale.
CREATE OR REPLACE FUNCTION enqueue_notifications() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    batch record;
    kind text;
    first_choice record;
    queue_group text;
    messages jsonb[];
    headers jsonb[];
    notices text[] := '{}'::text[];
    notice text;
BEGIN
    FOR batch IN
        -- Grouped apart from the order, so that rows are sorted by what tells them apart soonest.
        SELECT g.*, tenant_part(g.tenant),
               CASE WHEN g.tenant IS NOT NULL AND EXISTS (SELECT FROM provider p WHERE p.tenants IS NOT NULL)
                    THEN (SELECT o.ids FROM own_providers(g.channel, g.app, g.tenant) o) END AS own
        FROM (SELECT n.tenant COLLATE "C", host_part(n.address) COLLATE "C" AS host, n.channel, n.lane, n.app, n.class,
                     routed_platform(n.app, n.channel, n.type, n.address, n.recipient_id, n.contact_id) AS platform,
                     array_agg(n.id ORDER BY n.id) AS ids
              FROM new_rows n WHERE n.status = 'queued' GROUP BY 1, 2, 3, 4, 5, 6, 7 OFFSET 0) g
        ORDER BY g.channel, g.lane, g.app, g.class, g.platform, own
    LOOP
        IF is_pull_channel(batch.channel) THEN
            queue_group := group_named('file', batch.lane, batch.app) || batch.tenant_part;
            notice := 'file';
        ELSE
            -- Looked up once for each kind of message, not for each tenant or host.
            IF kind IS DISTINCT FROM concat_ws(' ', batch.channel, batch.app, batch.class, batch.platform, batch.own)
            THEN
                kind := concat_ws(' ', batch.channel, batch.app, batch.class, batch.platform, batch.own);
                SELECT p.id, (SELECT t.address_is_url FROM provider_type t WHERE t.name = p.type) INTO first_choice
                FROM providers_for(batch.channel, batch.app, batch.class, batch.platform, batch.own) p LIMIT 1;
            END IF;
            IF first_choice.id IS NULL THEN
                PERFORM wait_for_provider(batch.ids)
                WHERE NOT EXISTS (SELECT FROM served_channel s WHERE s.channel = batch.channel);
                CONTINUE WHEN FOUND;
            END IF;
            -- The host is hashed, since a URL can have a token in its place.
            queue_group := group_named(batch.channel, batch.lane) || CASE
                WHEN first_choice.address_is_url
                THEN concat(batch.app, ' ', batch.tenant_part, '@', hashtext(batch.host), ' ')
                ELSE concat('#', first_choice.id, ' ', batch.app, ' ', batch.tenant_part) END;
            notice := batch.channel || ' ' || batch.lane;
        END IF;
        FOR start IN 1 .. cardinality(batch.ids) BY 100 LOOP
            messages := messages || to_jsonb(batch.ids[start:start + 99]);
            headers := headers || group_header(queue_group);
        END LOOP;
        IF notice <> ALL (notices)
            AND (nullif(current_setting('tidings.lanes_to_claim', true), '')::jsonb ? notice) IS NOT TRUE THEN
            notices := notices || notice;
            PERFORM wake_workers(notice);
        END IF;
    END LOOP;
    IF messages IS NOT NULL THEN
        -- As pgmq.send_batch does, but with a plan that is cached between calls.
        INSERT INTO tidings_pgmq.q_send (vt, message, headers) SELECT 'epoch', m.* FROM unnest(messages, headers) m;
    END IF;
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER t90_enqueue_new AFTER INSERT ON notification REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION enqueue_notifications();
CREATE OR REPLACE TRIGGER t90_enqueue_changed AFTER UPDATE ON notification REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION enqueue_notifications();

-- Only tells hosts apart. It runs for every notification, so it does without host_of's regular expression.
CREATE OR REPLACE FUNCTION host_part(address text) RETURNS text
LANGUAGE sql IMMUTABLE
AS $$ SELECT split_part(address, '/', 3) $$;

-- What narrows the choice of a provider: a device's platform, or "#" and the id of the account that bound a chat.
CREATE OR REPLACE FUNCTION routed_platform(
    app text, channel text, type text, address text, recipient_id bigint, contact_id bigint
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN channel = 'push' THEN tidings_private.platform_of(recipient_id, contact_id)
                WHEN tidings_private.is_account_bound(channel)
                    THEN '#' || (tidings_private.chat_contact(app, channel, address, recipient_id)).provider_id
                WHEN type = 'tidings.callback' THEN 'callback' END
$$;
