CREATE OR REPLACE FUNCTION tidings.create_sign_in_link(operator text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    secret text := new_secret();
BEGIN
    PERFORM lock_operator(operator);
    DELETE FROM sign_in_link l WHERE l.operator = operator;
    INSERT INTO sign_in_link (hash, operator, expires_at)
    VALUES (token_hash(secret), operator, clock() + interval '1 hour');
    PERFORM audit('operator.link_created', NULL, operator);
    RETURN '/console/enter/' || secret;
END
$$;
COMMENT ON FUNCTION tidings.create_sign_in_link IS
    'Returns a path on the server that signs an operator in once, within an hour. It replaces their earlier link.';
GRANT EXECUTE ON FUNCTION tidings.create_sign_in_link TO tidings_admin;

CREATE OR REPLACE FUNCTION tidings.sign_in_link_holder(secret text) RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
DECLARE
    holder text := (SELECT l.operator FROM sign_in_link l WHERE l.hash = token_hash(secret) AND l.expires_at > clock());
BEGIN
    IF holder IS NULL THEN
        PERFORM refuse('not_found', 'this link has been used, or has expired',
                       'Get another from `tidings operator link`.');
    END IF;
    RETURN holder;
END
$$;
COMMENT ON FUNCTION tidings.sign_in_link_holder IS 'Whom a sign-in link is for. It is not used up.';

CREATE OR REPLACE FUNCTION tidings.use_sign_in_link(secret text, OUT operator text, OUT session text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM lock_operator(tidings.sign_in_link_holder(secret));
    operator := tidings.sign_in_link_holder(secret);  -- another may have used it while this waited
    DELETE FROM sign_in_link l WHERE l.hash = token_hash(secret);
    session := open_session(operator, 'link');
END
$$;
COMMENT ON FUNCTION tidings.use_sign_in_link IS 'Uses up a sign-in link, and opens a console session.';
GRANT EXECUTE ON FUNCTION tidings.sign_in_link_holder, tidings.use_sign_in_link TO tidings_api;
