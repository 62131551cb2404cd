CREATE OR REPLACE FUNCTION installed_digest() RETURNS text
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT encode(sha256(textsend(string_agg(s.checksum, '' ORDER BY s.name))), 'hex') FROM installed_step s $$;

CREATE OR REPLACE FUNCTION tidings.report_pending_migration(version text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO refused_start (version, installed, at)
    VALUES (report_pending_migration.version, installed_digest(), clock())
    ON CONFLICT (only_row) DO UPDATE SET version = excluded.version, installed = excluded.installed, at = excluded.at
$$;
COMMENT ON FUNCTION tidings.report_pending_migration IS
    'Records that a worker of this version could not start. The health view shows it for an hour, or until the '
    'next migration.';
GRANT EXECUTE ON FUNCTION tidings.report_pending_migration TO tidings_worker;

CREATE OR REPLACE FUNCTION health_15_migration(at timestamptz) RETURNS SETOF finding
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT 'degraded'::health_status, 'migration_pending', r.version,
           format('A worker of version %s could not start, because the database is behind it.', r.version),
           'Run `tidings migrate` from that version, as the database''s owner.'
    FROM refused_start r WHERE r.at > health_15_migration.at - interval '1 hour' AND r.installed = installed_digest()
$$;
