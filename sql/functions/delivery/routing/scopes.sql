-- The host and port of a URL, also of the one inside a Web Push subscription.
CREATE OR REPLACE FUNCTION host_of(address text) RETURNS text
LANGUAGE sql IMMUTABLE
AS $$ SELECT lower(substring(address FROM ':\\?/\\?/(?:[^/?#]*@)?([^/?#\\"]*)')) $$;

-- Never 0. A hash, since an Apprise URL can have its token where the host would be. Plain HTTP has another port.
CREATE OR REPLACE FUNCTION host_key(address text) RETURNS bigint
LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended(tidings_private.host_of(address), (lower(left(address, 5)) = 'http:')::integer) | 1 $$;

-- One app's or tenant's use of a URL, since it may be their messages which the URL cannot take.
CREATE OR REPLACE FUNCTION url_key(app text, tenant text, address text) RETURNS bigint
LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended(address, hashtextextended(tidings_private.key_space(app, tenant), 1)) $$;

CREATE OR REPLACE FUNCTION tenant_scope(app text, tenant text, host bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended(app || ' ' || tenant, host) $$;

-- The breakers that a call passes, widest first. Host 0 is the provider's own server, and has no URLs.
CREATE OR REPLACE FUNCTION scopes_of(app text, tenant text, host bigint, url bigint) RETURNS bigint[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT array_remove(ARRAY[host, hashtextextended(app, host), tidings_private.tenant_scope(app, tenant, host), url],
                        NULL)
$$;

CREATE OR REPLACE FUNCTION scopes_at(p provider, wanted routing_key) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF wanted.host <> 0 THEN  -- apart, since a subquery costs even if it is not reached
        IF (SELECT t.address_is_url FROM provider_type t WHERE t.name = p.type) THEN
            RETURN scopes_of(wanted.app, wanted.tenant, wanted.host, wanted.url);
        END IF;
    END IF;
    RETURN scopes_of(wanted.app, wanted.tenant, 0, NULL);
END
$$;

CREATE OR REPLACE FUNCTION is_tripped(b breaker) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT b.open_until IS NOT NULL OR b.paused_until IS NOT NULL $$;

-- Whether a caller is itself under suspicion, given its scopes that are narrower than the breaker in question.
CREATE OR REPLACE FUNCTION has_failed(p provider, narrower bigint[]) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off AS $$
BEGIN
    RETURN EXISTS (SELECT FROM breakers_of(p, narrower) b
                   WHERE is_tripped(b) OR b.scope = narrower[cardinality(narrower)]);
END
$$;

CREATE OR REPLACE FUNCTION breakers_of(p provider, scopes bigint[]) RETURNS SETOF breaker
LANGUAGE sql STABLE AS $$
    SELECT b.* FROM tidings_private.breaker b
    WHERE b.scope = ANY (scopes) AND b.provider_id + 0 = p.id AND b.revision = p.revision OFFSET 0
$$;

-- Those that speak of a provider itself. A host's does not, nor a tenant's unless the provider serves no other.
CREATE OR REPLACE FUNCTION own_breakers(p provider) RETURNS SETOF breaker
LANGUAGE sql STABLE AS $$
    SELECT b.* FROM tidings_private.breaker b
    WHERE (b.host, b.provider_id, b.revision) = (0, p.id, p.revision)
      AND (cardinality(p.tenants) = 1
           OR b.scope IN (SELECT unnest(tidings_private.scopes_of(a.name, NULL, 0, NULL)) FROM tidings_private.app a))
$$;
