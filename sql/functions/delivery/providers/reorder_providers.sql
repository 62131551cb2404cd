CREATE OR REPLACE FUNCTION tidings.reorder_providers(channel text, priorities jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    PERFORM require_channel(channel);
    IF jsonb_typeof(priorities) IS DISTINCT FROM 'object' THEN
        PERFORM refuse('priority_invalid',
                       'give an object of providers and priorities, such as {"mail": 1, "backup": 2}');
    END IF;
    PERFORM refuse('priority_invalid', format('the priority of "%s" must be a whole number', left(e.key, 100)))
    FROM jsonb_each(priorities) e WHERE e.value::text !~ '^-?[0-9]{1,9}$';
    PERFORM refuse('priority_invalid', format('priority %s is given more than once', e.value))
    FROM jsonb_each(priorities) e GROUP BY e.value HAVING count(*) > 1;

    -- Locked in one order, so that two reorders at once take turns.
    PERFORM FROM provider p WHERE p.channel = channel ORDER BY p.id FOR NO KEY UPDATE;
    PERFORM refuse('not_found', format('channel "%s" has no provider "%s"', channel, left(given, 100)))
    FROM jsonb_object_keys(priorities) given
    WHERE NOT EXISTS (SELECT FROM provider p WHERE p.name = given AND p.channel = channel);
    UPDATE provider p SET priority = (priorities -> p.name)::integer WHERE priorities ? p.name;
END
$$;
COMMENT ON FUNCTION tidings.reorder_providers IS
    'Gives providers of a channel new priorities, as in {"mail": 1, "backup": 2}. Those not mentioned keep theirs.';
GRANT EXECUTE ON FUNCTION tidings.reorder_providers TO tidings_admin, tidings_api;
