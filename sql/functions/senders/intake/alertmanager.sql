CREATE OR REPLACE FUNCTION check_alerts(alerts jsonb) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF jsonb_typeof(alerts) IS DISTINCT FROM 'array' THEN
        PERFORM refuse('invalid', 'this is not Alertmanager''s webhook: it has no list of alerts');
    ELSIF jsonb_array_length(alerts) > 10000 THEN
        PERFORM refuse('too_large', 'a message may hold at most 10,000 alerts',
                       'Set the webhook''s max_alerts, or add labels to the route''s group_by.');
    END IF;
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

-- Null for Go's zero time, and for whatever is not RFC 3339.
CREATE OR REPLACE FUNCTION alert_time(given text) RETURNS timestamptz
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE WHEN given ~* '^[2-7][0-9]{3}-[0-9-]{5}T[0-9:.]+(Z|[+-][0-9:]{5})$' THEN given::timestamptz END;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION short_annotations(alert jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(jsonb_object_agg(a.key, left(a.value, 5000)), '{}')
    FROM jsonb_each_text(CASE WHEN jsonb_typeof(alert -> 'annotations') = 'object' THEN alert -> 'annotations' END) a
$$;

-- To Prometheus, an empty label is one that is not there.
CREATE OR REPLACE FUNCTION tenant_of_alert(alert jsonb, label text) RETURNS text
LANGUAGE sql IMMUTABLE
AS $$ SELECT nullif(alert -> 'labels' ->> label, '') $$;

-- The data of an alert's event, or why it can have none. It writes nothing, so its subtransaction takes no id.
CREATE OR REPLACE FUNCTION read_alert(
    alert jsonb, of_group jsonb, required_keys text[], tenant_label text, OUT data jsonb, OUT error text
) LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    status text := lower(alert ->> 'status');
    annotations jsonb := short_annotations(alert);
BEGIN
    IF (status IN ('firing', 'resolved')) IS NOT TRUE THEN
        PERFORM refuse('invalid', 'it needs a status of firing or resolved');
    ELSIF jsonb_typeof(alert -> 'labels') IS DISTINCT FROM 'object' THEN
        PERFORM refuse('invalid', 'it needs labels');
    END IF;
    PERFORM check_tenant(tenant_of_alert(alert, tenant_label));
    -- The sender's own fields have a limit of their own, so that they cannot crowd out the rest.
    data := fit_json(alert - '{status,labels,annotations,startsAt,endsAt}'::text[], 65536);
    data := fit_json(data || jsonb_build_object('group', of_group) || jsonb_strip_nulls(
        jsonb_build_object(
            'alertname', alert -> 'labels' -> 'alertname', 'status', status,
            'summary', annotations -> 'summary', 'description', annotations -> 'description',
            'labels', alert -> 'labels', 'annotations', annotations, 'starts_at', alert -> 'startsAt',
            'ends_at', CASE WHEN status = 'resolved' THEN alert -> 'endsAt' END)), 262144);
    PERFORM check_data(data, required_keys);
EXCEPTION WHEN OTHERS THEN
    IF is_passing_error(SQLSTATE) THEN
        RAISE;
    END IF;
    error := SQLERRM;
END
$$;

CREATE OR REPLACE FUNCTION send_alert(app text, type text, recipients text[], alert jsonb, data jsonb, tenant text)
RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    status text := lower(alert ->> 'status');
    is_firing boolean := status = 'firing';
    link text := alert ->> 'generatorURL';
BEGIN
    PERFORM tidings.send(
        app, type, recipients, data, dedup_key => alert_key(type, recipients, alert), state => status,
        state_since => alert_time(alert ->> CASE WHEN is_firing THEN 'startsAt' ELSE 'endsAt' END),
        urgency => CASE WHEN is_firing THEN urgency_of(app, type, alert -> 'labels' ->> 'severity') END,
        link => CASE WHEN link ~* '^https?://[^[:cntrl:]]+$' AND octet_length(link) <= 2000 THEN link END,
        trace_id => nullif(current_setting('tidings.trace_id', true), ''), traceparent => request_traceparent(),
        tenant => tenant);
END
$$;

-- Alertmanager does not retry a refusal, so a fault in one alert must not cost the others.
CREATE OR REPLACE FUNCTION tidings.send_alerts(
    app text, type text, message jsonb, recipients text[] DEFAULT NULL, tenant text DEFAULT NULL,
    tenant_label text DEFAULT NULL
) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    required_keys text[] := coalesce((SELECT t.requires FROM event_type t WHERE t.app = app AND t.name = type), '{}');
    of_group jsonb;
    given record;
    taken integer := 0;
    refused jsonb[];
BEGIN
    PERFORM check_alerts(message -> 'alerts');
    IF tenant IS NOT NULL AND tenant_label IS NOT NULL THEN
        PERFORM refuse('invalid', format('these alerts are for tenant "%s", so tenant_label cannot choose another',
                                         left(tenant, 200)));
    END IF;
    -- Every event gets a copy, and Grafana's message lists the whole group.
    of_group := fit_json(message - 'alerts', 16384);
    FOR given IN
        SELECT a.alert, a.place, r.data, r.error
        FROM jsonb_array_elements(message -> 'alerts') WITH ORDINALITY a (alert, place),
             read_alert(a.alert, of_group, required_keys, tenant_label) r
    LOOP
        IF given.error IS NULL THEN
            -- Refusing it would lose the other tenants' alerts.
            CONTINUE WHEN EXISTS (SELECT FROM deletions_of(app, tenant_of_alert(given.alert, tenant_label)) d
                                  WHERE d.tenant IS NOT NULL);
            PERFORM send_alert(app, type, recipients, given.alert, given.data,
                               coalesce(tenant, tenant_of_alert(given.alert, tenant_label)));
            taken := taken + 1;
        ELSE
            refused := refused || jsonb_strip_nulls(jsonb_build_object(
                'place', given.place, 'error', given.error, 'fingerprint', left(given.alert ->> 'fingerprint', 100),
                'alertname', left(given.alert -> 'labels' ->> 'alertname', 200)));
        END IF;
    END LOOP;
    -- Only an event that was accepted shows that the caller may write to this app's audit trail.
    IF taken = 0 AND refused IS NOT NULL THEN
        PERFORM refuse('invalid', format('no alert can be taken; alert 1: %s', refused[1] ->> 'error'));
    END IF;
    PERFORM audit('alert.refused', app, type, detail, tenant => tenant) FROM unnest(refused) detail;
    RETURN taken;
END
$$;
COMMENT ON FUNCTION tidings.send_alerts IS
    'Takes the body of Alertmanager''s or Grafana''s webhook. Each alert becomes an event in the state firing or '
    'resolved, so only changes and new outages go out. Returns how many it took, and audits the rest as alert.refused. '
    'Their tenant is the one given, or the value of each alert''s label tenant_label.';
GRANT EXECUTE ON FUNCTION tidings.send_alerts TO tidings_producer, tidings_admin, tidings_api;
