-- The only source of time. Tests replace it.
CREATE OR REPLACE FUNCTION clock() RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT pg_catalog.statement_timestamp() $$;

-- PostgreSQL also takes abbreviations and POSIX offsets, which mean something else to Python, or
-- the opposite of what people expect. Listing pg_timezone_names would take 20 ms.
CREATE OR REPLACE FUNCTION checked_time_zone(name text) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF name !~ '^(UTC|[A-Z][A-Za-z]+(/[A-Z][A-Za-z_-]+){1,2}|Etc/GMT[+-]([0-9]|1[0-2]))$' THEN
        RAISE invalid_parameter_value;
    END IF;
    PERFORM clock() AT TIME ZONE name;
    RETURN name;
EXCEPTION WHEN invalid_parameter_value THEN
    PERFORM refuse('invalid', format('"%s" is not a time zone', name),
                   'Use an IANA name such as Europe/Berlin, or UTC.');
    RETURN NULL;
END
$$;
