-- A foreign key would cost a trigger call for each row, with or without a reason.
CREATE OR REPLACE FUNCTION check_reasons() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM new_rows n WHERE n.reason IS NOT NULL) THEN
        RETURN NULL;
    END IF;
    PERFORM refuse('invalid', format('"%s" is not a documented reason', given.reason))
    FROM (SELECT DISTINCT n.reason FROM new_rows n WHERE n.reason IS NOT NULL) given
    WHERE NOT EXISTS (SELECT FROM reason r WHERE r.name = given.reason);
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER t05_reasons_of_new AFTER INSERT ON notification REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION check_reasons();
CREATE OR REPLACE TRIGGER t05_reasons_of_changed AFTER UPDATE ON notification REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION check_reasons();
