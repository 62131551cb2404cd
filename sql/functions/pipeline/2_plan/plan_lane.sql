-- Plans one batch, in which each app that waits in the lane has an equal share of the events and of the recipients.
CREATE OR REPLACE FUNCTION plan_lane(lane lane, at timestamptz) RETURNS integer
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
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
    done bigint[];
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
        batch := ARRAY(SELECT unnest(batch) ORDER BY 1);
    END IF;
    IF batch <> '{}' THEN
        PERFORM plan_or_set_aside(batch, at);
    END IF;
    done := ARRAY(SELECT m.msg_id FROM plan_message m
                  WHERE m.msg_id = ANY (msg_ids)
                    AND (SELECT e.status FROM tidings.event e WHERE e.id = m.message::bigint)
                        IS DISTINCT FROM 'pending');
    DELETE FROM plan_message m WHERE m.msg_id = ANY (done);
    RETURN greatest(cardinality(batch), cardinality(done), hidden);
END
$$;

-- One app's events for a batch, and the messages that were read to find them. size is in recipients.
CREATE OR REPLACE FUNCTION share_of_batch(
    app_group text, most_events integer, most_recipients integer,
    OUT batch bigint[], OUT size integer, OUT msg_ids bigint[], OUT hidden integer
)
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    event_ids bigint[];
    stuck bigint[];
BEGIN
    SELECT * INTO msg_ids, event_ids FROM oldest_events(app_group, most_events);
    SELECT * INTO batch, size, stuck FROM next_batch(event_ids, most_recipients);
    -- Someone with many contacts counts as several.
    WHILE cardinality(batch) > 1 AND contact_count_of_events(batch) > most_recipients * contacts_for_a_recipient() LOOP
        batch := batch[:cardinality(batch) / 2];
        size := most_recipients;
    END LOOP;

    -- An open transaction must not fill the app's share with its events.
    hidden := 0;
    IF cardinality(event_ids) = most_events AND cardinality(stuck) > most_events / 2 THEN
        UPDATE tidings_pgmq.q_plan m SET vt = next_look_at(m.enqueued_at)
        WHERE m.msg_id = ANY (msg_ids) AND m.message::bigint IN (SELECT unnest(stuck));
        GET DIAGNOSTICS hidden = ROW_COUNT;
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION oldest_events(app_group text, max integer, OUT msg_ids bigint[], OUT event_ids bigint[])
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET enable_sort = off AS $$
BEGIN
    SELECT coalesce(array_agg(oldest.msg_id), '{}'), coalesce(array_agg(oldest.message::bigint), '{}')
    INTO msg_ids, event_ids
    FROM (SELECT m.msg_id, m.message FROM plan_message m
          WHERE m.queue_group BETWEEN app_group AND app_group AND m.is_visible
          ORDER BY m.queue_group, m.msg_id LIMIT max) oldest;
END
$$;
