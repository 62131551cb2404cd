-- Neither the person who leaves nor a worker waits for a transaction that holds the recipient.
CREATE OR REPLACE FUNCTION lose_chat(recipient_id bigint, contact_id bigint, as_of timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET lock_timeout = '50ms' AS $$
#variable_conflict use_variable
BEGIN
    RETURN invalidate_chat(recipient_id, contact_id, as_of);
EXCEPTION WHEN lock_not_available OR serialization_failure THEN
    PERFORM add_follow_up('lost_chat', jsonb_build_object('contact_id', c.id, 'as_of', least(as_of, clock())),
                          recipient_id, at_commit => false)
    FROM contact c WHERE c.recipient_id = recipient_id AND c.id = contact_id AND (c.bound_at > as_of) IS NOT TRUE;
    RETURN FOUND;
END
$$;

CREATE OR REPLACE FUNCTION finish_lost_chat(job follow_up) RETURNS boolean
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    SELECT invalidate_chat(job.recipient_id, (job.detail -> 'contact_id')::bigint,
                           (job.detail ->> 'as_of')::timestamptz);
    SELECT true;
$$;

-- The contact becomes invalid and its channel's subscriptions end. Nothing else changes.
CREATE OR REPLACE FUNCTION invalidate_chat(recipient_id bigint, contact_id bigint, as_of timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    lost contact;
BEGIN
    PERFORM FROM recipient r WHERE r.id = recipient_id FOR NO KEY UPDATE;
    UPDATE contact c SET status = 'invalid'
    WHERE c.recipient_id = recipient_id AND c.id = contact_id AND (c.bound_at > as_of) IS NOT TRUE
    RETURNING c.* INTO lost;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    -- A pending or former chat has no say over what the active one receives.
    IF NOT EXISTS (SELECT FROM contact c
                   WHERE c.recipient_id = recipient_id AND c.channel = lost.channel AND c.status = 'active') THEN
        PERFORM end_channel_subscriptions(recipient_id, lost.channel, chat_source(lost.channel));
    END IF;
    RETURN true;
END
$$;

CREATE OR REPLACE FUNCTION tidings.leave_chat(provider text, address text) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT count(*) FILTER (WHERE lose_chat(c.recipient_id, c.id, 'infinity'))
    FROM (SELECT c.recipient_id, c.id FROM provider p, contact c
          WHERE p.name = leave_chat.provider AND p.channel IN ('telegram', 'wechat')
            AND hashtextextended(lower(c.address), 0) = hashtextextended(lower(leave_chat.address), 0)
            AND c.channel = p.channel AND c.address = leave_chat.address AND coalesce(c.provider_id, p.id) = p.id
            AND (p.apps IS NULL OR p.apps && apps_that_know(c.recipient_id))
          ORDER BY 1, 2) c
$$;
COMMENT ON FUNCTION tidings.leave_chat IS
    'Someone stopped or blocked a Telegram bot, or unfollowed a WeChat account. '
    'Returns how many contacts had that address.';
GRANT EXECUTE ON FUNCTION tidings.leave_chat TO tidings_admin, tidings_api;
