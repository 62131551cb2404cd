-- Chooses a provider for each notification. One that gets none is put to wait.
CREATE OR REPLACE FUNCTION route_notifications(ids bigint[], at timestamptz) RETURNS route[]
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    routes route[];
    out_of_providers bigint[];
    unserved bigint[];
BEGIN
    SELECT array_agg((n.id, chosen.id)::route) FILTER (WHERE chosen.id IS NOT NULL),
           array_agg(n.id) FILTER (WHERE chosen.id IS NULL AND n.tried IS NOT NULL),
           array_agg(n.id) FILTER (WHERE chosen.id IS NULL AND n.tried IS NULL)
    INTO routes, out_of_providers, unserved
    FROM notification n
    LEFT JOIN LATERAL (
        SELECT p.id FROM provider p
        WHERE p.channel = n.channel AND p.enabled AND p.id <> ALL (coalesce(n.tried, '{}'))
        ORDER BY p.priority, p.created_at, p.id LIMIT 1) chosen ON true
    WHERE n.id = ANY (ids);
    PERFORM back_off(out_of_providers, at), wait_for_provider(unserved, at);
    RETURN routes;
END
$$;

-- Saving a provider ends this wait. The rechecks, ever rarer, cover a save that raced it.
CREATE OR REPLACE FUNCTION wait_for_provider(ids bigint[], at timestamptz) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM apply_rulings(ARRAY(
        SELECT (n.id, 'waiting', 'no_provider', NULL, at + greatest(interval '1 minute', (at - n.created_at) / 2))::ruling
        FROM notification n WHERE n.id = ANY (ids) AND n.status = 'queued'));
END
$$;
