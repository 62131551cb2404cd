CREATE OR REPLACE FUNCTION tidings.public_url() RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT p.url FROM public_url p $$;
COMMENT ON FUNCTION tidings.public_url IS
    'Where recipients reach the hub, or null. While there is one, every email that is not transactional has an '
    'unsubscribe link.';
GRANT EXECUTE ON FUNCTION tidings.public_url TO tidings_reader, tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.set_public_url(url text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    DELETE FROM public_url WHERE set_public_url.url IS NULL;
    INSERT INTO public_url (url) SELECT rtrim(set_public_url.url, '/')
                                 WHERE rtrim(set_public_url.url, '/') IS DISTINCT FROM tidings.public_url()
    ON CONFLICT (only_row) DO UPDATE SET url = excluded.url;
$$;
COMMENT ON FUNCTION tidings.set_public_url IS
    'Records TIDINGS_PUBLIC_URL, as the commands do that start with it set. '
    'A worker without the setting uses this one. Null forgets it.';
GRANT EXECUTE ON FUNCTION tidings.set_public_url TO tidings_admin, tidings_worker, tidings_api;
