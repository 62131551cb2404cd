-- Rendering changes nothing and storing can be repeated, so the queue's own timeout is lease enough.
CREATE OR REPLACE FUNCTION tidings.claim_texts() RETURNS TABLE (lane text, batch bigint, ids bigint[], job jsonb)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC'
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    listed jsonb;
BEGIN
    PERFORM begin_stage();
    FOREACH lane IN ARRAY enum_range(NULL::lane)::text[] LOOP
        LOOP
            SELECT m.msg_id, m.message INTO batch, listed FROM pgmq.read('tidings_file_' || lane, 30, 1) m;
            EXIT WHEN NOT FOUND;
            RETURN QUERY
            SELECT lane, batch, t.ids, job_to_render(t.ids[1], t.template_id, t.snapshot)
            FROM distinct_texts(ARRAY(SELECT jsonb_array_elements_text(listed)::bigint)) t ORDER BY t.ids[1];
            IF FOUND THEN
                RETURN;
            END IF;
            PERFORM pgmq.delete('tidings_file_' || lane, batch);
        END LOOP;
    END LOOP;
END
$$;
COMMENT ON FUNCTION tidings.claim_texts IS
    'Takes a batch of inbox and RSS notifications for 30 seconds. '
    'Returns a job for each text to render, with the notifications that share it.';
GRANT EXECUTE ON FUNCTION tidings.claim_texts TO tidings_worker;

-- Groups notifications by all that their text can depend on.
CREATE OR REPLACE FUNCTION distinct_texts(notification_ids bigint[])
RETURNS TABLE (ids bigint[], template_id integer, snapshot jsonb)
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    hub_zone text := (SELECT h.time_zone FROM hub h);
BEGIN
    RETURN QUERY
    SELECT variant.ids, t.id, jsonb_strip_nulls(jsonb_build_object(
               'locale', alike.locale,
               'time_zone', coalesce(alike.time_zone,
                                     (SELECT a.time_zone FROM app a WHERE a.name = alike.app), hub_zone)))
               || variant.own
    FROM (SELECT array_agg(n.id) AS ids, n.app, n.type, n.template_id, who.locale, who.time_zone
          FROM notification n
          LEFT JOIN LATERAL (SELECT r.locale, r.time_zone
                             FROM recipient r WHERE r.id = n.recipient_id OFFSET 0) who ON true
          WHERE n.id = ANY (notification_ids) AND n.status = 'queued'
          GROUP BY n.event_id, n.channel, n.app, n.type, n.template_id, text_variables(n.variables), who.locale,
                   who.time_zone) alike
    CROSS JOIN LATERAL (
        SELECT x.id, x.is_personal FROM template x
        WHERE x.id = coalesce(alike.template_id,
                              (SELECT c.id FROM current_template(alike.app, alike.type) c)) OFFSET 0) t
    CROSS JOIN LATERAL (
        SELECT alike.ids, '{}'::jsonb AS own WHERE NOT t.is_personal
        UNION ALL
        SELECT ARRAY[n.id], jsonb_build_object(
                   'attributes', coalesce((SELECT r.attributes FROM recipient r WHERE r.id = n.recipient_id), '{}'))
        FROM notification n WHERE t.is_personal AND n.id = ANY (alike.ids)) variant;
END
$$;

-- An escalation's token is one recipient's own, and a stored text is shared and shown in the log.
CREATE OR REPLACE FUNCTION text_variables(variables jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE
AS $$ SELECT variables - '{acknowledge_token,chain_place}'::text[] $$;

-- The fields of tidings.job that rendering needs. Secrets are not among them, so their masks are what is filed.
CREATE OR REPLACE FUNCTION job_to_render(notification_id bigint, template_id integer, snapshot jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'template_id', template_id, 'snapshot', snapshot::text, 'channel', n.channel, 'recipient', n.recipient,
            'variables', text_variables(n.variables)::text,
            'event_id', e.id, 'app', n.app, 'type', n.type, 'category', n.category,
            'urgency', (SELECT r.urgency FROM event_rule r WHERE r.event_id = e.id), 'created_at', e.created_at,
            'data', CASE WHEN e.payload_bytes <= 8192 THEN e.data::text END,
            'options', json_build_object('link', e.link, 'trace_id', e.trace_id, 'state', e.state)::text)
        FROM notification n, LATERAL (SELECT * FROM tidings.event x WHERE x.id = n.event_id OFFSET 0) e
        WHERE n.id = notification_id);
END
$$;
