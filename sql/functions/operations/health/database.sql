CREATE OR REPLACE FUNCTION health_05_writable(at timestamptz) RETURNS SETOF finding
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT 'out_of_service'::health_status, 'read_only', NULL, 'The database is read-only, so it cannot accept events.',
           'Point TIDINGS_DATABASE_URL at the primary. A managed database can also turn read-only when its '
           'disk is full.'
    WHERE pg_is_in_recovery()
       -- A dashboard's login is often read-only by itself, which says nothing of the hub.
       OR current_setting('default_transaction_read_only') = 'on'
          AND (pg_has_role(session_user, 'tidings_api', 'USAGE')
               OR (SELECT s.source IN ('configuration file', 'database') FROM pg_settings s
                   WHERE s.name = 'default_transaction_read_only'))
$$;
