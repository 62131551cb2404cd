CREATE OR REPLACE TRIGGER forget_system_events AFTER DELETE ON tidings.event REFERENCING OLD TABLE AS old_rows
    FOR EACH STATEMENT EXECUTE FUNCTION forget_system_events();
