-- 244 random bits, as 64 hex digits, with no extension.
CREATE OR REPLACE FUNCTION new_secret() RETURNS text
LANGUAGE sql
AS $$ SELECT replace(gen_random_uuid()::text || gen_random_uuid(), '-', '') $$;
