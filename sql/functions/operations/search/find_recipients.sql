CREATE OR REPLACE FUNCTION tidings.find_recipients(query text) RETURNS TABLE (app text, recipient text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT a.name, r.external_id
    FROM (SELECT id FROM recipient WHERE external_id = without_user_prefix(query)
          UNION
          SELECT c.recipient_id FROM contact c
          WHERE hashtextextended(lower(c.address), 0) = hashtextextended(lower(query), 0)
            AND lower(c.address) = lower(query)) known
    JOIN recipient r USING (id) JOIN app a ON a.directory = r.directory
    ORDER BY 1, 2 LIMIT 20
$$;
COMMENT ON FUNCTION tidings.find_recipients IS
    'Up to 20 recipients, in any app, who have this id or a contact with this address.';
GRANT EXECUTE ON FUNCTION tidings.find_recipients TO tidings_admin, tidings_api;
