-- The hub's own copy of pgmq, so that the database can have any other, or none.
BEGIN
    IF to_regclass('tidings_pgmq.meta') IS NULL THEN
        EXECUTE {pgmq_sql};
        REVOKE ALL ON ALL ROUTINES IN SCHEMA tidings_pgmq FROM PUBLIC;
        -- A publication refuses updates to a table that has no replica identity.
        EXECUTE (SELECT string_agg(format('ALTER TABLE %s SET LOGGED, REPLICA IDENTITY USING INDEX %I',
                                          i.indrelid::regclass, c.relname), '; ')
                 FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
                 WHERE c.relnamespace = 'tidings_pgmq'::regnamespace AND i.indisunique);
    END IF;
END
