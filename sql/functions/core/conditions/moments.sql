-- An ISO 8601 date or time, read in `zone` if it has no offset. Null for anything else.
CREATE OR REPLACE FUNCTION iso_moment(written text, zone text) RETURNS timestamptz
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    IF written !~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ][0-9:.]{5,18} ?([Zz]|[+-][0-9:]{2,5})?)?$' THEN
        RETURN NULL;
    ELSIF substr(written, 11) ~ '[Zz+-]' THEN
        RETURN written::timestamptz;
    END IF;
    RETURN written::timestamp AT TIME ZONE zone;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END
$$;

-- A date, a time, or {"ago": "30 days"}. Days and months follow the calendar of the scope's zone.
CREATE OR REPLACE FUNCTION moment_sql(value jsonb, scope jsonb, path text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET intervalstyle = 'postgres' AS $$
DECLARE
    zone text := coalesce(scope ->> 'zone', 'UTC');
    moment timestamptz := iso_moment(value #>> '{}', zone);
    ago interval;
    whole_days interval;
BEGIN
    IF moment IS NOT NULL THEN
        RETURN format('%L::timestamptz', to_jsonb(moment) #>> '{}');
    ELSIF (value = jsonb_build_object('ago', value ->> 'ago')
           AND value ->> 'ago' ~* '^(-?[0-9]{1,7}(\.[0-9]{1,6})? ?[a-z]{1,7} ?){1,6}$'
           AND value ->> 'ago' !~* 'ago') IS NOT TRUE THEN
        RAISE data_exception;
    END IF;
    ago := (value ->> 'ago')::interval;
    IF ago NOT BETWEEN '-1000 years' AND '1000 years' THEN
        RAISE data_exception;
    END IF;
    whole_days := date_trunc('day', ago);
    RETURN format(
        CASE WHEN whole_days = '0' THEN '(%1$s - %4$L::interval)'
             ELSE '(((%1$s) AT TIME ZONE %2$L - %3$L::interval) AT TIME ZONE %2$L - %4$L::interval)' END,
        coalesce(scope ->> 'now', 'tidings_private.clock()'), zone, whole_days, ago - whole_days);
EXCEPTION WHEN data_exception THEN
    PERFORM refuse('invalid', format('%s must be a time, not %s', path, left(value::text, 60)),
                   'Write "2027-03-01", "2027-03-01T09:00:00Z" or {"ago": "30 days"}.');
    RETURN NULL;
END
$$;
