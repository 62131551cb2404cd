DROP POLICY IF EXISTS served_by_role ON inbox_app;
CREATE POLICY served_by_role ON inbox_app FOR SELECT USING (may_serve_inbox(app));

CREATE OR REPLACE VIEW app_recipient AS
SELECT a.name::text AS app, r.external_id AS recipient, r.id FROM app a JOIN recipient r ON r.directory = a.directory;

-- It runs as its caller, so the policy on inbox_app decides which apps it shows.
CREATE OR REPLACE VIEW tidings.inbox_entries WITH (security_invoker, security_barrier) AS
SELECT r.app, r.recipient, e.*
FROM inbox_app served JOIN app_recipient r ON r.app = served.app, whole_inbox(r.id, served.app) e;
COMMENT ON VIEW tidings.inbox_entries IS
    'Every inbox entry of the apps that the role may serve, archived ones too. Filter it by app and recipient.';

-- No role can name a private object, so these rights work only through the view.
GRANT SELECT ON tidings.inbox_entries, inbox_app, app_recipient TO tidings_inbox, tidings_reader, tidings_admin;
GRANT EXECUTE ON FUNCTION may_serve_inbox, whole_inbox TO tidings_inbox, tidings_reader, tidings_admin;
