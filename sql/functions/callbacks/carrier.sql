-- The key that a notification is signed with, if it is a callback.
CREATE OR REPLACE FUNCTION callback_secret(app text) RETURNS text
LANGUAGE sql STABLE
AS $$ SELECT c.secret FROM tidings_private.callback c WHERE c.app = $1 $$;
