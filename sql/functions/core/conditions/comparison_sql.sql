CREATE OR REPLACE FUNCTION comparisons_of(type text) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE type WHEN 'number' THEN '{eq,in,gt,gte,lt,lte,is_set}'
                     WHEN 'time' THEN '{since,not_since,eq,gt,gte,lt,lte,is_set}'
                     WHEN 'list' THEN '{overlaps,is_set}'
                     ELSE '{eq,in,is_set}' END::text[]
$$;

-- {"attribute": name, comparison: value, ...}. A missing value passes only not_since and is_set: false.
CREATE OR REPLACE FUNCTION comparison_sql(clause jsonb, scope jsonb, path text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    signs constant jsonb :=
        '{"eq": "=", "gt": ">", "gte": ">=", "lt": "<", "lte": "<=", "since": ">=", "not_since": "<"}'::jsonb;
    field jsonb := scope -> 'fields' -> (clause ->> 'attribute');
    field_type text := field ->> 'type';
    test record;
    terms text[];
BEGIN
    IF field IS NULL THEN
        PERFORM refuse('invalid', format('%s: unknown attribute %s', path, left((clause -> 'attribute')::text, 100)),
                       coalesce((SELECT 'Use one of: ' || string_agg(k, ', ' ORDER BY k) || '.'
                                 FROM jsonb_object_keys(scope -> 'fields') k), 'Declare it first, with its type.'));
    ELSIF clause - 'attribute' = '{}' THEN
        PERFORM refuse('invalid', format('%s compares "%s" with nothing', path, clause ->> 'attribute'),
                       format('Add one of: %s.', array_to_string(comparisons_of(field_type), ', ')));
    END IF;
    FOR test IN SELECT e.key, e.value, format('%s.%s (%s)', path, e.key, clause ->> 'attribute') AS place
                FROM jsonb_each(clause - 'attribute') e
    LOOP
        IF test.key <> ALL (comparisons_of(field_type)) THEN
            PERFORM refuse('invalid', format('%s: "%s" has the type %s, which has no comparison "%s"',
                                             path, clause ->> 'attribute', field_type, left(test.key, 100)),
                           format('Use one of: %s.', array_to_string(comparisons_of(field_type), ', ')));
        END IF;
        terms := terms || format('coalesce((%s) %s, %s)', field ->> 'sql', CASE test.key
            WHEN 'is_set' THEN 'IS NOT NULL = ' || literal_sql(test.value, 'boolean', scope, test.place)
            WHEN 'in' THEN format('= ANY (%s)', list_sql(test.value, field_type, scope, test.place))
            WHEN 'overlaps' THEN '&& ' || list_sql(test.value, field_type, scope, test.place)
            ELSE (signs ->> test.key) || ' ' || literal_sql(test.value, field_type, scope, test.place)
        END, (test.key = 'not_since')::text);
    END LOOP;
    RETURN format('(%s)', array_to_string(terms, ' AND '));
END
$$;

CREATE OR REPLACE FUNCTION list_sql(list jsonb, type text, scope jsonb, path text) RETURNS text
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT format('ARRAY[%s]', string_agg(literal_sql(i.item, type, scope, i.place), ', '))
      FROM listed_items(list, path) i $$;

CREATE OR REPLACE FUNCTION literal_sql(value jsonb, type text, scope jsonb, path text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    cast_to text := CASE type || ' ' || jsonb_typeof(value)
        WHEN 'text string' THEN 'text' WHEN 'list string' THEN 'text' WHEN 'list number' THEN 'text'
        WHEN 'number number' THEN 'numeric' WHEN 'boolean boolean' THEN 'boolean' END;
BEGIN
    IF type = 'time' THEN
        RETURN moment_sql(value, scope, path);
    ELSIF cast_to IS NULL THEN
        PERFORM refuse('invalid', format('%s must be %s, not %s', path,
            CASE type WHEN 'number' THEN 'a number' WHEN 'boolean' THEN 'true or false' ELSE 'text' END,
                                         left(value::text, 60)));
    END IF;
    RETURN format('%L::%s', value #>> '{}', cast_to);
END
$$;
