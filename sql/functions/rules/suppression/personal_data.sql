CREATE OR REPLACE FUNCTION digests_of_recipient(recipient_id bigint) RETURNS bytea[]
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT ARRAY(SELECT contact_digest(c.channel, c.address)
                   FROM contact c WHERE c.recipient_id = digests_of_recipient.recipient_id) $$;

CREATE OR REPLACE FUNCTION export_40_suppressions(recipient_id bigint) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT jsonb_build_object('suppressions', coalesce(jsonb_agg(jsonb_build_object(
        'channel', s.channel, 'address', s.masked_address, 'cause', s.cause, 'detail', s.detail,
        'created_at', s.created_at) ORDER BY s.id), '[]'))
    FROM suppression s WHERE s.digest = ANY (digests_of_recipient(recipient_id))
$$;

-- The digest stays, so that someone who said stop is not written to again.
CREATE OR REPLACE FUNCTION purge_40_suppressions(who traces) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    UPDATE follow_up f SET detail = f.detail || '{"masked_address": "***", "detail": null}'
    WHERE f.kind = 'suppression' AND (f.detail ->> 'digest')::bytea = ANY (who.digests);
    UPDATE suppression s SET masked_address = '***', detail = NULL WHERE s.digest = ANY (who.digests);
$$;
