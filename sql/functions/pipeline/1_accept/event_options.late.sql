DO $do$
DECLARE
    option event_option;
    carried event_option[] := ARRAY(SELECT o FROM event_option o WHERE o.in_job);
BEGIN
    FOR option IN SELECT * FROM event_option LOOP
        EXECUTE format('COMMENT ON COLUMN tidings.event.%I IS %L', option.name, option.meaning);
        EXECUTE format('GRANT INSERT (%I) ON tidings.event TO tidings_producer, tidings_admin, tidings_api',
                       option.name);
    END LOOP;

    EXECUTE format($define$
        CREATE OR REPLACE FUNCTION has_options(e tidings.event) RETURNS boolean
        LANGUAGE sql IMMUTABLE
        AS $$ SELECT num_nonnulls(%s) > 0 $$
    $define$, option_list('e.{name}'));

    -- What a job carries of its event. Null if there is nothing, as for most.
    EXECUTE format($define$
        CREATE OR REPLACE FUNCTION job_options(e tidings.event) RETURNS jsonb
        LANGUAGE sql STABLE
        AS $$ SELECT CASE WHEN num_nonnulls(e.repeats, %s) > 0 THEN jsonb_build_object('repeats', e.repeats, %s) END $$
    $define$, option_list('e.{name}', carried), option_list('''{name}'', e.{name}', carried));
END
$do$;
