-- The rows of one bare address in any letter case, among the many with its masked name. With a null address: the rows
-- under that name that hold none.
CREATE OR REPLACE FUNCTION rows_of_address(masked text, address text) RETURNS SETOF tidings_private.notification
LANGUAGE sql STABLE AS $$
    SELECT * FROM tidings_private.notification n
    WHERE n.recipient_id IS NULL AND n.recipient = rows_of_address.masked
      AND hashtext(lower(coalesce(n.address, ''))) = hashtext(lower(coalesce(rows_of_address.address, '')))
      AND lower(n.address) IS NOT DISTINCT FROM lower(rows_of_address.address)
$$;

-- The ids of the rows that may be a bare name's, such as email:ada@example.com. Null for any other name, or a mask.
CREATE OR REPLACE FUNCTION ids_of_bare_name(name text) RETURNS bigint[]
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT ARRAY(SELECT n.id FROM rows_of_address(masked_name(name), after_colon(name)) n
                 UNION ALL
                 SELECT n.id FROM rows_of_address(masked_name(name), NULL) n)
    WHERE masked_name(name) <> name
$$;

-- Whether a row under a name's mask is that name's, as far as the row can tell.
CREATE OR REPLACE FUNCTION is_address_of(name text, address text) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT address IS NULL OR tidings_private.masked_name(name) = name
             OR address = tidings_private.after_colon(name) $$;
