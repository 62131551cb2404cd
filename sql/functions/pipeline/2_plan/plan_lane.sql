CREATE OR REPLACE FUNCTION plan_lanes() RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    newest record := last_two_events();
    lane lane;
    handled integer := 0;
BEGIN
    IF cardinality(newest.msg_ids) = 1 AND newest.is_visible THEN  -- it has nobody to share with
        RETURN plan_batch((next_batch(newest.event_ids, chunk_size(), '')).batch, newest.msg_ids, clock());
    ELSIF newest.msg_ids IS NOT NULL THEN
        FOR lane IN SELECT split_part(part, ' ', 2)::lane FROM unnest(parts_in_turn('plan ', 3)) part ORDER BY 1 LOOP
            handled := handled + plan_lane(lane, clock());
        END LOOP;
    END IF;
    RETURN handled;
END
$$;

-- From the end, since a drain leaves dead index entries at the start.
CREATE OR REPLACE FUNCTION last_two_events(OUT msg_ids bigint[], OUT event_ids bigint[], OUT is_visible boolean)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off AS $$
BEGIN
    SELECT array_agg(m.msg_id), array_agg(m.message::bigint), bool_and(m.is_visible) INTO msg_ids, event_ids, is_visible
    FROM (SELECT x.msg_id, x.message, x.is_visible FROM plan_message x ORDER BY x.msg_id DESC LIMIT 2) m;
END
$$;

-- Plans one batch, in which each app that waits in the lane has an equal share of the events and of the recipients.
CREATE OR REPLACE FUNCTION plan_lane(lane lane, at timestamptz) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    most_apps CONSTANT integer := 250;
    apps text[] := parts_in_turn(group_named('plan', lane), most_apps);
    sharers integer := cardinality(apps);
    events_left integer := batch_size();
    recipients_left integer := chunk_size();
    app_group text;
    last_served text;
    share record;
    batch bigint[] := '{}'::bigint[];
    msg_ids bigint[];
    hidden integer := 0;
BEGIN
    FOREACH app_group IN ARRAY apps LOOP
        SELECT * INTO share
        FROM share_of_batch(app_group, greatest(events_left / sharers, 1), recipients_left / sharers);
        batch := batch || share.batch;
        msg_ids := msg_ids || share.msg_ids;
        hidden := hidden + share.hidden;
        last_served := app_group;
        sharers := sharers - 1;
        events_left := events_left - cardinality(share.batch);
        recipients_left := recipients_left - share.size;
        EXIT WHEN recipients_left <= 0;
    END LOOP;
    IF cardinality(apps) > 1 THEN
        PERFORM end_turn(group_named('plan', lane), last_served);
    END IF;
    RETURN greatest(plan_batch(ARRAY(SELECT unnest(batch) ORDER BY 1), msg_ids, at), hidden);
END
$$;

-- Plans a sorted batch, and deletes those of the messages whose events are no longer pending.
CREATE OR REPLACE FUNCTION plan_batch(batch bigint[], msg_ids bigint[], at timestamptz) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    done integer;
BEGIN
    IF batch <> '{}' THEN
        PERFORM plan_or_set_aside(batch, at);
    END IF;
    DELETE FROM plan_message m
    WHERE m.msg_id = ANY (msg_ids)
      AND (SELECT e.status FROM tidings.event e WHERE e.id = m.message::bigint) IS DISTINCT FROM 'pending';
    GET DIAGNOSTICS done = ROW_COUNT;
    RETURN greatest(cardinality(batch), done);
END
$$;

-- One app's events for a batch, and the messages that were read to find them. size is in recipients.
CREATE OR REPLACE FUNCTION share_of_batch(
    app_group text, most_events integer, most_recipients integer,
    OUT batch bigint[], OUT size integer, OUT msg_ids bigint[], OUT hidden integer
)
LANGUAGE plpgsql AS $$
DECLARE
    oldest record := oldest_events(app_group, most_events);
    stuck bigint[];
BEGIN
    msg_ids := oldest.msg_ids;
    SELECT * INTO batch, size, stuck
    FROM next_batch(oldest.event_ids, most_recipients, substr(oldest.flows[1], length(app_group) + 1));
    -- Someone with many contacts counts as several.
    WHILE cardinality(batch) > 1 AND contact_count_of_events(batch) > most_recipients * contacts_for_a_recipient() LOOP
        batch := batch[:cardinality(batch) / 2];
        size := most_recipients;
    END LOOP;
    IF oldest.sharers > 1 THEN
        PERFORM end_turn(after_flow(app_group), CASE
            WHEN size < most_recipients OR batch = '{}' THEN last_of_turn(oldest.flows, oldest.sharers)
            ELSE app_group || (SELECT tenant_part(e.tenant) FROM tidings.event e
                               WHERE e.id = batch[cardinality(batch)]) END);
    END IF;

    -- An open transaction must not fill a flow's share with its events.
    hidden := 0;
    IF cardinality(msg_ids) >= oldest.share AND cardinality(stuck) > oldest.share / 2 THEN
        UPDATE tidings_pgmq.q_plan m SET vt = next_look_at(m.enqueued_at)
        WHERE m.msg_id = ANY (msg_ids) AND m.message::bigint IN (SELECT unnest(stuck));
        GET DIAGNOSTICS hidden = ROW_COUNT;
    END IF;
END
$$;

-- Up to `share` events from each of an app's flows in turn, until there are max.
CREATE OR REPLACE FUNCTION oldest_events(
    app_group text, max integer,
    OUT msg_ids bigint[], OUT event_ids bigint[], OUT flows text[], OUT sharers integer, OUT share integer
)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off AS $$
BEGIN
    WITH flow AS MATERIALIZED (SELECT f.name FROM flows_in_turn('plan', app_group) f),
    turn AS MATERIALIZED (SELECT s.* FROM (SELECT count(*) FROM (SELECT FROM flow LIMIT most_sharers() + 1) first) n,
                                          shares_of_turn(max, n.count) s)
    SELECT coalesce(array_agg(oldest.msg_id), '{}'), coalesce(array_agg(oldest.message::bigint), '{}'),
           array_agg(oldest.name) FILTER (WHERE oldest.place = 1),
           (SELECT t.sharers FROM turn t), (SELECT t.share FROM turn t)
    INTO msg_ids, event_ids, flows, sharers, share
    FROM (SELECT flow.name, first.*
          FROM flow, LATERAL (SELECT m.msg_id, m.message, row_number() OVER (ROWS UNBOUNDED PRECEDING) AS place
                              FROM (SELECT x.msg_id, x.message FROM plan_message x
                                    WHERE x.queue_group BETWEEN flow.name AND flow.name AND x.is_visible
                                    ORDER BY x.queue_group, x.msg_id LIMIT (SELECT t.share FROM turn t)) m) first
          LIMIT max) oldest;
END
$$;
