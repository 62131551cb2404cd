-- For a table whose rows come and go. By default vacuum waits until a fifth of the rows are dead, and then
-- works slowly, while every reader steps over them.
CREATE OR REPLACE FUNCTION vacuum_eagerly(churning regclass) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class c WHERE c.oid = churning
                   AND 'autovacuum_vacuum_cost_delay=0' = ANY (c.reloptions)) THEN
        EXECUTE format('ALTER TABLE %s SET (autovacuum_vacuum_threshold = 200, autovacuum_vacuum_scale_factor = 0.01, '
                       'autovacuum_vacuum_cost_delay = 0)', churning);
    END IF;
END
$$;
