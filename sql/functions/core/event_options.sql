-- The event's options as a list for generated SQL: the pattern once for each, with {name} and {type} filled in.
CREATE OR REPLACE FUNCTION option_list(pattern text, options event_option[] DEFAULT NULL) RETURNS text
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT string_agg(replace(replace(pattern, '{name}', o.name), '{type}', format_type(a.atttypid, NULL)), ', '
                      ORDER BY o.place)
    FROM unnest(coalesce(options, ARRAY(SELECT every FROM event_option every))) o
    JOIN pg_attribute a ON a.attrelid = 'tidings.event'::regclass AND a.attname = o.name
$$;
