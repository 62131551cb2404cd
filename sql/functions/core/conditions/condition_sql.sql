-- Checks a condition and compiles it to an expression that is never null. Nothing of the condition
-- reaches the result but as a quoted literal. `scope` says what it may speak of:
--   fields     {name: {type, sql}}; type is text, number, boolean, time or list (a text[])
--   zone       for times without an offset; UTC if absent
--   now        SQL for the present moment; the hub's clock if absent
--   selectors  {key: function}: further keys. function(value jsonb, scope jsonb, path text) gives SQL.
CREATE OR REPLACE FUNCTION condition_sql(condition jsonb, scope jsonb, path text DEFAULT 'condition') RETURNS text
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF octet_length(condition::text) > 262144 THEN
        PERFORM refuse('too_large', format('%s is larger than 256 KB', path));
    ELSIF condition @? 'strict $.**{33}' THEN
        PERFORM refuse('too_large', format('%s nests more than 32 levels deep', path));
    ELSIF jsonb_array_length(jsonb_path_query_array(condition, 'strict $.** ? (@.type() == "object")')) > 500 THEN
        PERFORM refuse('too_large', format('%s has more than 500 parts', path));
    END IF;
    RETURN clause_sql(condition, scope, path);
END
$$;

-- All keys of one object must hold.
CREATE OR REPLACE FUNCTION clause_sql(clause jsonb, scope jsonb, path text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    member record;
    term text;
    terms text[];
BEGIN
    PERFORM require_object(clause, path);
    IF clause ? 'attribute' THEN
        RETURN comparison_sql(clause, scope, path);
    END IF;
    FOR member IN SELECT e.key, e.value, path || '.' || e.key AS place FROM jsonb_each(clause) e LOOP
        PERFORM require_one_of('key in ' || path, member.key,
                               '{and,or,not,attribute}'::text[] || ARRAY(
                                   SELECT jsonb_object_keys(scope -> 'selectors')));
        IF member.key = 'not' THEN
            term := 'NOT ' || clause_sql(member.value, scope, member.place);
        ELSIF member.key IN ('and', 'or') THEN
            SELECT string_agg(clause_sql(i.item, scope, i.place), format(' %s ', upper(member.key))) INTO term
            FROM listed_items(member.value, member.place) i;
        ELSE
            EXECUTE format('SELECT %I($1, $2, $3)', scope -> 'selectors' ->> member.key)
            INTO term USING member.value, scope, member.place;
        END IF;
        terms := terms || format('(%s)', term);
    END LOOP;
    RETURN format('(%s)', coalesce(array_to_string(terms, ' AND '), 'true'));
END
$$;

-- An empty list is refused: whether it meant everyone or nobody, it is probably a mistake.
CREATE OR REPLACE FUNCTION listed_items(list jsonb, path text) RETURNS TABLE (item jsonb, place text)
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF jsonb_typeof(list) <> 'array' OR list = '[]' THEN
        PERFORM refuse('invalid', format('%s must be a list of at least one item', path));
    END IF;
    RETURN QUERY SELECT e.value, format('%s[%s]', path, e.n - 1)
                 FROM jsonb_array_elements(list) WITH ORDINALITY e (value, n);
END
$$;
