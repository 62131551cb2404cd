-- Give the standard settings to each function by which a session can enter the hub. What they call inherits them.
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('ALTER FUNCTION %s %s', p.oid::regprocedure,
                      -- A list, such as DateStyle's, is taken whole from one literal.
                      string_agg(format('SET %I = %L', wanted.key, wanted.value), ' ' ORDER BY wanted.key))
        FROM pg_proc p, jsonb_each_text({settings}) wanted
        WHERE p.pronamespace IN ('tidings'::regnamespace, 'tidings_private'::regnamespace)
          AND 'search_path=tidings_private, pg_temp' = ANY (p.proconfig)
          AND (p.pronamespace = 'tidings'::regnamespace OR p.prorettype = 'trigger'::regtype
               OR EXISTS (SELECT FROM aclexplode(p.proacl) a WHERE a.grantee <> p.proowner))
          -- The settings cost a call 3 microseconds, so what runs for every message is written not to need them.
          AND NOT (p.pronamespace = 'tidings'::regnamespace AND p.proname IN ('send', 'require_compatible'))
          AND p.oid NOT IN (SELECT t.tgfoid FROM pg_trigger t WHERE NOT t.tgdeferrable AND t.tgrelid IN (
              to_regclass('tidings.event'), to_regclass('notification'), to_regclass('contact')))
          AND NOT EXISTS (SELECT FROM unnest(p.proconfig) own WHERE starts_with(own, wanted.key || '='))
        GROUP BY p.oid
    LOOP
        EXECUTE statement;
    END LOOP;
END
