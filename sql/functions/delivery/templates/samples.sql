CREATE OR REPLACE FUNCTION tidings.set_sample(app text, type text, sample jsonb DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    PERFORM require_event_type(app, type);
    IF coalesce(sample, 'null') IN ('null', '{}') THEN
        DELETE FROM sample s WHERE s.app = app AND s.type = type;
        RETURN;
    END IF;
    PERFORM check_data(sample);
    INSERT INTO sample (app, type, data) VALUES (app, type, sample)
    ON CONFLICT ON CONSTRAINT sample_pkey DO UPDATE SET data = excluded.data;
END
$$;
COMMENT ON FUNCTION tidings.set_sample IS
    'Sets the data that previews of an event type use. Its keys count as declared when a template is saved. '
    'Null or {} removes it.';
GRANT EXECUTE ON FUNCTION tidings.set_sample TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.template_keys(app text, type text, OUT required text[], OUT declared text[],
                                                 OUT sample jsonb)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT t.requires,
           ARRAY(SELECT unnest(t.requires || t.secrets) UNION SELECT jsonb_object_keys(s.data) ORDER BY 1),
           coalesce(s.data, '{}')
    FROM require_event_type(template_keys.app, template_keys.type) t
    LEFT JOIN sample s ON s.app = t.app AND s.type = t.name
$$;
COMMENT ON FUNCTION tidings.template_keys IS
    'The data keys that an event type requires, all that its template may use, and its sample data.';
GRANT EXECUTE ON FUNCTION tidings.template_keys TO tidings_reader, tidings_admin, tidings_api;
