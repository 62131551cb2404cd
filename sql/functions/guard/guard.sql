-- Whatever route a row takes into the table, one that the recipient turned off is kept as discarded.
CREATE OR REPLACE FUNCTION guard_notifications() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    kind record;
BEGIN
    FOR kind IN SELECT n.app, n.category, n.class FROM new_rows n WHERE n.status IN ('queued', 'waiting', 'digested')
                GROUP BY 1, 2, 3
    LOOP
        IF kind.class <> 'promotional' AND (require_category(kind.app, kind.category)).class = 'promotional' THEN
            PERFORM refuse('invalid', format('category "%s" is promotional, so only a campaign can send in it', kind.category));
        END IF;
        CONTINUE WHEN NOT has_refusals(kind.app, kind.category);
        PERFORM apply_rulings(ARRAY(
            SELECT (n.id, 'discarded', r.reason, NULL, NULL)::ruling
            FROM new_rows n, refusal(n.recipient_id, n.app, n.category, n.channel, n.event_id, n.relation) r
            WHERE n.app = kind.app AND n.category = kind.category AND n.status IN ('queued', 'waiting', 'digested')));
    END LOOP;
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER t10_guard AFTER INSERT ON notification REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION guard_notifications();
