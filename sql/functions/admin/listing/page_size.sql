CREATE OR REPLACE FUNCTION require_page_size(max integer) RETURNS void
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT refuse('invalid', 'max must be from 1 to 1000') WHERE (max BETWEEN 1 AND 1000) IS NOT TRUE $$;
