-- Before the guard, whose own updates are reported after what they change.
CREATE OR REPLACE TRIGGER t08_report_new AFTER INSERT ON notification REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION report_delivery_results();
CREATE OR REPLACE TRIGGER t08_report_changed AFTER UPDATE ON notification REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION report_delivery_results();

SELECT audit_table('callback', '{app}', hidden => '{url,secret}');
