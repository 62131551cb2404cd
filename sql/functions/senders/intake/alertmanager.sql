CREATE OR REPLACE FUNCTION check_alerts(alerts jsonb) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF jsonb_typeof(alerts) IS DISTINCT FROM 'array' THEN
        PERFORM refuse('invalid', 'this is not Alertmanager''s webhook: it has no list of alerts');
    ELSIF jsonb_array_length(alerts) > 10000 THEN
        PERFORM refuse('too_large', 'a message may hold at most 10,000 alerts', 'Add labels to the route''s group_by.');
    END IF;
    PERFORM refuse('invalid', format('alert %s needs labels, and a status of firing or resolved', place))
    FROM jsonb_array_elements(alerts) WITH ORDINALITY a (alert, place)
    WHERE (alert ->> 'status' IN ('firing', 'resolved') AND jsonb_typeof(alert -> 'labels') = 'object') IS NOT TRUE;
END
$$;

-- An alert is known by its labels. Each type and audience keeps its own state, so that two
-- receivers of one alert do not silence each other.
CREATE OR REPLACE FUNCTION alert_key(type text, recipients text[], alert jsonb) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT 'alertmanager:'
           || left(encode(sha256(convert_to(jsonb_build_array(type, recipients, alert -> 'labels')::text, 'UTF8')),
                          'hex'), 32)
$$;

-- One alert that quotes a whole log must not have its group refused.
CREATE OR REPLACE FUNCTION short_annotations(alert jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(jsonb_object_agg(a.key, left(a.value, 5000)), '{}')
    FROM jsonb_each_text(CASE WHEN jsonb_typeof(alert -> 'annotations') = 'object' THEN alert -> 'annotations' END) a
$$;

CREATE OR REPLACE FUNCTION tidings.send_alerts(app text, type text, message jsonb, recipients text[] DEFAULT NULL)
RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
DECLARE
    alert jsonb;
    is_firing boolean;
    link text;
    annotations jsonb;
BEGIN
    PERFORM check_alerts(message -> 'alerts');
    FOR alert IN SELECT jsonb_array_elements(message -> 'alerts') LOOP
        is_firing := alert ->> 'status' = 'firing';
        link := alert ->> 'generatorURL';
        annotations := short_annotations(alert);
        PERFORM tidings.send(
            app, type, recipients,
            jsonb_strip_nulls(jsonb_build_object(
                'alertname', alert -> 'labels' -> 'alertname', 'status', alert -> 'status',
                'summary', annotations -> 'summary', 'description', annotations -> 'description',
                'labels', alert -> 'labels', 'annotations', annotations, 'starts_at', alert -> 'startsAt',
                'ends_at', CASE WHEN NOT is_firing THEN alert -> 'endsAt' END)),
            dedup_key => alert_key(type, recipients, alert), state => alert ->> 'status',
            urgency => CASE WHEN is_firing THEN urgency_of(alert -> 'labels' ->> 'severity') END,
            -- Alertmanager does not retry a refusal, so a link that will not do must not cost the alert.
            link => CASE WHEN link ~* '^https?://[^[:cntrl:]]+$' AND octet_length(link) <= 2000 THEN link END,
            trace_id => nullif(current_setting('tidings.trace_id', true), ''));
    END LOOP;
    RETURN jsonb_array_length(message -> 'alerts');
END
$$;
COMMENT ON FUNCTION tidings.send_alerts IS
    'Takes the body of Prometheus Alertmanager''s webhook. Each alert becomes an event in the state firing or '
    'resolved, so only changes go out. Returns how many there were.';
GRANT EXECUTE ON FUNCTION tidings.send_alerts TO tidings_producer, tidings_admin, tidings_api;
