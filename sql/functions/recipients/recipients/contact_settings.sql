CREATE OR REPLACE FUNCTION tidings.set_contact_settings(
    contact_quiet_period interval DEFAULT '24 hours', reconcile_contacts boolean DEFAULT false
) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp
-- As seconds, since the length of "1 day" depends on the caller's time zone.
AS $$ UPDATE contact_setting
      SET quiet_period = make_interval(secs => extract(epoch FROM set_contact_settings.contact_quiet_period)),
          reconcile = set_contact_settings.reconcile_contacts $$;
COMMENT ON FUNCTION tidings.set_contact_settings IS
    'Sets how long an old contact has to object to a new one, and whether Telegram and WeChat contacts are '
    'probed hourly.';
GRANT EXECUTE ON FUNCTION tidings.set_contact_settings TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.contact_settings(OUT contact_quiet_period interval, OUT reconcile_contacts boolean)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT s.quiet_period, s.reconcile FROM contact_setting s $$;
COMMENT ON FUNCTION tidings.contact_settings IS
    'The quiet period for a changed contact, and whether reconciliation is on.';
GRANT EXECUTE ON FUNCTION tidings.contact_settings TO tidings_reader, tidings_admin, tidings_api;
