-- Fills the providers in order. One whose free_calls is null has no limit, and needs no reservation.
CREATE OR REPLACE FUNCTION reserve(ids bigint[], wanted routing_key, provider_ids integer[], free_calls integer[])
RETURNS void
LANGUAGE plpgsql STRICT SET search_path = tidings_private, pg_temp AS $$
BEGIN
    FOR i IN 1 .. cardinality(provider_ids) LOOP
        EXIT WHEN free_calls[i] IS NULL OR ids = '{}';
        INSERT INTO reservation (notification_id, channel, provider_id, app, rank, scopes, made_at)
        SELECT unnest(ids[:free_calls[i]]), p.channel, p.id, wanted.app, rank_of(wanted), scopes_at(p, wanted), clock()
        FROM provider p WHERE p.id = provider_ids[i]
        ON CONFLICT DO NOTHING;
        ids := ids[free_calls[i] + 1:];
    END LOOP;
END
$$;

-- What is kept for a later rank does not count: a code may take a newsletter's place. One that no worker
-- has had room for in a second holds back only its own app.
CREATE OR REPLACE FUNCTION reserved_calls(provider_id integer, wanted routing_key) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN (SELECT count(*) FROM reservation r
            WHERE r.provider_id = reserved_calls.provider_id AND r.rank <= rank_of(wanted)
              AND (r.app = wanted.app OR r.made_at >= clock() - interval '1 second'));
END
$$;

-- Those of notifications that were stopped on their way to a provider.
CREATE OR REPLACE FUNCTION drop_stale_reservations(channel text) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    PERFORM drop_reservations(ARRAY(
        SELECT x.notification_id FROM reservation x
        WHERE x.channel = channel
          AND (SELECT n.status FROM notification n WHERE n.id = x.notification_id) IS DISTINCT FROM 'queued'));
END
$$;

CREATE OR REPLACE FUNCTION drop_reservations(ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    DELETE FROM reservation r WHERE r.notification_id = ANY (ARRAY(
        SELECT x.notification_id FROM reservation x WHERE x.notification_id = ANY (ids) FOR UPDATE SKIP LOCKED));
END
$$;
