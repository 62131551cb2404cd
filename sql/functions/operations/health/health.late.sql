CREATE OR REPLACE VIEW tidings.health AS SELECT * FROM tidings.health_findings();
COMMENT ON VIEW tidings.health IS
    'What is wrong and how to fix it, worst first. The first row''s status is the hub''s: up, degraded, down or '
    'out_of_service. It only reads.';
GRANT SELECT ON tidings.health TO tidings_reader, tidings_admin, tidings_worker, tidings_api;
