-- Roles belong to the whole server. From PostgreSQL 16 on, CREATEROLE lets only their maker add logins to them.
CREATE PROCEDURE migrate_check_roles()
LANGUAGE plpgsql AS $$
DECLARE
    me CONSTANT text := quote_ident(current_user);
    roles CONSTANT oid[] := ARRAY(
        SELECT a.grantee FROM pg_namespace n, aclexplode(n.nspacl) a WHERE n.nspname = 'tidings'
        UNION SELECT to_regrole('tidings_watcher'));
    withheld text;
    open_hubs text;
BEGIN
    IF current_setting('server_version_num')::integer < 160000
       OR NOT (SELECT rolcreaterole FROM pg_roles WHERE rolname = current_user) THEN
        RETURN;
    END IF;
    SELECT string_agg(rolname, ', ' ORDER BY rolname) INTO withheld FROM pg_roles
    WHERE oid = ANY (roles) AND starts_with(rolname, 'tidings_') AND rolname <> current_user
      AND NOT pg_has_role(oid, 'MEMBER WITH ADMIN OPTION');
    IF withheld IS NULL THEN
        RETURN;
    END IF;
    SELECT string_agg(quote_ident(datname), ', ' ORDER BY datname) INTO open_hubs FROM pg_database
    WHERE has_database_privilege('public', oid, 'CONNECT')
      AND oid IN (SELECT dbid FROM pg_shdepend WHERE refclassid = 'pg_authid'::regclass
                                                 AND refobjid = to_regrole('tidings_worker'));
    RAISE 'role % may not add logins to the roles of Tidings, which another role made on this server', me
        USING ERRCODE = 'insufficient_privilege',
        DETAIL = 'Their members have the same rights in every hub to whose database they may connect.'
            || coalesce(' Until you revoke CONNECT from PUBLIC, anyone may connect to: ' || open_hubs || '.', ''),
        HINT = format('As their maker or a superuser, run: GRANT %s TO %s WITH ADMIN TRUE, INHERIT FALSE, SET FALSE;',
                      withheld, me);
END
$$;
