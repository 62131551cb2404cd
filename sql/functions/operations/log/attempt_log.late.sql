CREATE OR REPLACE VIEW tidings.attempt_log AS
SELECT a.id, a.notification_id, n.app, n.channel, a.at, a.provider, a.result, a.replaced, a.error_class,
       a.outcome_unknown, a.duration_ms, a.detail
FROM attempt a JOIN notification n ON n.id = a.notification_id;
COMMENT ON VIEW tidings.attempt_log IS
    'Each call to a provider and how it ended, or why a provider was passed over. '
    'result: ok, fallback_ok, rejected, failed or skipped.';
GRANT SELECT ON tidings.attempt_log TO tidings_reader, tidings_admin, tidings_api;
