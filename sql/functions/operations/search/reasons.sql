CREATE OR REPLACE FUNCTION tidings.reasons() RETURNS TABLE (reason text, meaning text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT r.name, r.meaning FROM reason r ORDER BY r.name $$;
COMMENT ON FUNCTION tidings.reasons IS 'Every reason for which a message can wait, be discarded or fail, in words.';
GRANT EXECUTE ON FUNCTION tidings.reasons TO tidings_reader, tidings_admin, tidings_api;
