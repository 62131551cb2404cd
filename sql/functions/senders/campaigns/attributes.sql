CREATE OR REPLACE FUNCTION tidings.set_attribute(app text, attribute text, type text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(app), require_one_of('attribute type', type, '{text,number,boolean,time,list}');
    INSERT INTO attribute (app, name, type) VALUES (set_attribute.app, set_attribute.attribute, set_attribute.type)
    ON CONFLICT ON CONSTRAINT attribute_pkey DO UPDATE SET type = excluded.type;
$$;
COMMENT ON FUNCTION tidings.set_attribute IS
    'Lets segments select by a recipients'' attribute. type: text, number, boolean, time or list.';

CREATE OR REPLACE FUNCTION tidings.delete_attribute(app text, attribute text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    DELETE FROM attribute a WHERE a.app = app AND a.name = attribute;
    IF NOT FOUND THEN
        PERFORM refuse('not_found', format('app "%s" has declared no attribute "%s"', app, left(attribute, 100)));
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.delete_attribute IS
    'Takes back the declaration of an attribute. Recipients keep their values.';
GRANT EXECUTE ON FUNCTION tidings.set_attribute, tidings.delete_attribute TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.attributes(app text) RETURNS TABLE (attribute text, type text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(app);
    SELECT a.name, a.type FROM attribute a WHERE a.app = attributes.app ORDER BY a.name;
$$;
COMMENT ON FUNCTION tidings.attributes IS 'The attributes that an app''s segments may use, with their types.';
GRANT EXECUTE ON FUNCTION tidings.attributes TO tidings_reader, tidings_admin, tidings_api;

-- Attributes are free JSON, so a value that is not of its declared type counts as missing.
CREATE OR REPLACE FUNCTION attribute_sql(name text, type text, zone text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT format(CASE type
        WHEN 'text' THEN 'r.attributes ->> %1$L'
        WHEN 'number' THEN 'CASE WHEN jsonb_typeof(r.attributes -> %1$L) = ''number''
                                   OR r.attributes ->> %1$L ~ ''^-?[0-9]+([.][0-9]+)?$''
                                 THEN (r.attributes ->> %1$L)::numeric END'
        WHEN 'boolean' THEN 'CASE lower(r.attributes ->> %1$L) WHEN ''true'' THEN true WHEN ''false'' THEN false END'
        WHEN 'time' THEN 'iso_moment(r.attributes ->> %1$L, %2$L)'
        WHEN 'list' THEN 'CASE WHEN jsonb_typeof(r.attributes -> %1$L) = ''array''
                               THEN ARRAY(SELECT jsonb_array_elements_text(r.attributes -> %1$L))
                               WHEN r.attributes ->> %1$L IS NOT NULL THEN ARRAY[r.attributes ->> %1$L] END'
    END, name, zone)
$$;

-- A campaign that has yet to write its audience down must still be able to read its segment.
CREATE OR REPLACE FUNCTION keep_segments_valid() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
DECLARE
    k campaign;
BEGIN
    FOR k IN SELECT * FROM campaign c
             WHERE c.app = OLD.app AND c.status IN ('confirmed', 'running', 'paused') AND c.audience IS NULL
    LOOP
        PERFORM segment_sql(k, clock());
    END LOOP;
    RETURN NULL;
EXCEPTION WHEN SQLSTATE 'TD001' THEN
    PERFORM refuse('conflict', format('the segment of confirmed campaign %s needs "%s" as it is', k.id, OLD.name));
    RETURN NULL;
END
$$;
