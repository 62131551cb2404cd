-- A cell is text, and a segment would take one that is not of its attribute's declared type for missing.

-- Null if the value cannot be read as that type without guessing.
CREATE OR REPLACE FUNCTION typed_value(value jsonb, type text) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT CASE
        WHEN type = 'text' OR jsonb_typeof(value) IN ('null', type)
             OR (type, jsonb_typeof(value)) = ('list', 'array') THEN value
        -- From E+10 on, a spreadsheet has dropped digits.
        WHEN type = 'number' AND written ~* '^[+-]?[0-9]{1,100}([.][0-9]{1,100})?(e([+]?0|[+]|-[0-9]|-)?[0-9])?$'
            THEN to_jsonb(written::numeric)
        WHEN type = 'boolean' AND lower(written) IN ('true', 'false', 'yes', 'no', '1', '0')
            THEN to_jsonb(written::boolean)
        WHEN type = 'time' AND iso_moment(written, 'UTC') IS NOT NULL THEN to_jsonb(written)
        WHEN type = 'list' AND starts_with(written, '[') OR jsonb_typeof(value) = 'object' THEN NULL
        WHEN type = 'list' THEN to_jsonb(array_remove(regexp_split_to_array(written, '\s*[,;|\n]\s*'), ''))
    END
    FROM btrim(value #>> '{}') written
$$;

-- Under their declared names too, since a CSV header loses its capitals and spaces. What does not fit stays as it is.
CREATE OR REPLACE FUNCTION typed_attributes(declared attribute[], given jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE STRICT SET search_path = tidings_private, pg_temp AS $$
DECLARE
    known attribute;
    key text;
BEGIN
    FOREACH known IN ARRAY declared LOOP
        key := CASE WHEN given ? known.name THEN known.name
                    ELSE lower(regexp_replace(known.name, '[\s-]+', '_', 'g')) END;
        IF given -> key IS NOT NULL
            AND (key = known.name OR NOT EXISTS (SELECT FROM unnest(declared) d WHERE d.name = key)) THEN
            given := given - key
                || jsonb_build_object(known.name, coalesce(typed_value(given -> key, known.type), given -> key));
        END IF;
    END LOOP;
    RETURN given;
END
$$;

CREATE OR REPLACE FUNCTION attribute_problem(declared attribute[], given jsonb) RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = tidings_private, pg_temp AS $$
    SELECT format('%s is declared a %s, so write %s, not %s', d.name, d.type,
                  CASE d.type WHEN 'number' THEN '1200.50' WHEN 'boolean' THEN 'true or false'
                              WHEN 'time' THEN '2027-03-14 or 2027-03-14T09:00:00Z' ELSE 'a, b, c' END,
                  left((given -> d.name)::text, 40))
    FROM unnest(declared) d WHERE given -> d.name IS NOT NULL AND typed_value(given -> d.name, d.type) IS NULL LIMIT 1
$$;
