-- Runs in the caller's transaction, and touches no row that another caller could touch.
CREATE OR REPLACE FUNCTION accept_event() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
DECLARE
    required_keys text[];
    secret_keys text[];
    default_recipients text[];
    expires_after interval;
    is_system boolean;
    in_sequence boolean;
    is_being_deleted boolean;
    attached_bytes integer;
BEGIN
    IF NOT (pg_has_role(NEW.sent_by, current_user, 'USAGE') OR pg_has_role(NEW.sent_by, 'tidings_api', 'USAGE')
            OR pg_has_role(NEW.sent_by, 'tidings_admin', 'USAGE')) THEN
        PERFORM FROM producer p
        WHERE p.app = NEW.app AND pg_has_role(NEW.sent_by, to_regrole(quote_ident(p.role))::oid, 'USAGE')
          AND (p.scopes IS NULL OR 'trigger' = ANY (p.scopes));
        IF NOT FOUND THEN
            PERFORM refuse('forbidden',
                           format('role "%s" may not send events for app "%s"', NEW.sent_by, left(NEW.app, 100)),
                           'An administrator allows it with tidings.grant_producer(app, role), or with the scope '
                           'trigger.');
        END IF;
    END IF;

    -- PL/pgSQL prepares each expression anew in every transaction. So this one statement does what it can, and the
    -- tests that most events pass are joined into few.
    SELECT t.category, c.class, 'pending', clock(), coalesce(NEW.data, '{}'), t.secrets <> '{}',
           octet_length(coalesce(NEW.data, '{}')::text),
           CASE WHEN c.class = 'promotional' THEN 'bulk'
                WHEN c.class = 'transactional' OR effective_urgency(NEW.urgency, t, c) IN ('urgent', 'critical')
                    THEN 'express'
                ELSE 'standard'::lane END,
           t.requires, t.secrets, t.recipients, t.expires_after, t.is_system, t.in_sequence, t.is_being_deleted
    INTO NEW.category, NEW.class, NEW.status, NEW.created_at, NEW.data, NEW.has_secrets, NEW.payload_bytes,
         NEW.priority, required_keys, secret_keys, default_recipients, expires_after, is_system, in_sequence,
         is_being_deleted
    FROM event_type t JOIN category c ON c.app = t.app AND c.name = t.category
    -- Only the hub can set template_id, so only it can send its own types.
    WHERE t.app = NEW.app AND t.name = NEW.type AND (NOT t.is_system OR NEW.template_id IS NOT NULL);
    IF NOT FOUND OR is_being_deleted OR NOT is_sound_data(NEW.data, NEW.payload_bytes, required_keys) THEN
        IF NOT FOUND THEN
            PERFORM require_app(NEW.app);
            PERFORM refuse('unknown_event_type',
                           format('app "%s" has no event type "%s"', NEW.app, left(NEW.type, 100)),
                           'Declare it with "tidings apply" or tidings.set_event_type.');
        END IF;
        PERFORM refuse_if_being_deleted(NEW.app, NEW.tenant) WHERE is_being_deleted;
        PERFORM check_data(NEW.data, required_keys);
    END IF;
    IF current_setting('tidings.token_id', true) <> '' THEN
        NEW.token_id := coalesce(NEW.token_id, acting_token());
    END IF;
    IF NEW.class = 'promotional' OR NEW.campaign_id IS NOT NULL OR NOT is_one_plain_id(NEW.recipients) THEN
        IF NEW.class = 'promotional' OR NEW.campaign_id IS NOT NULL THEN
            PERFORM require_campaign_chunk(NEW);
        END IF;
        IF NOT is_one_plain_id(NEW.recipients) THEN
            NEW.recipients := CASE WHEN is_system THEN checked_names(NEW.recipients)
                                   ELSE checked_recipients(NEW, default_recipients) END;
        END IF;
    END IF;

    IF has_options(NEW) OR NEW.has_secrets OR in_sequence OR expires_after IS NOT NULL OR NEW.run_id IS NOT NULL THEN
        IF NEW.tenant IS NOT NULL AND NOT is_system THEN
            PERFORM refuse_if_being_deleted(NEW.app, NEW.tenant) FROM deletion LIMIT 1;
        END IF;
        IF NEW.run_id IS NULL AND has_options(NEW) THEN  -- a step has those of its start
            PERFORM check_options(NEW);
        END IF;
        IF NEW.traceparent IS NOT NULL THEN
            NEW.traceparent := outgoing_traceparent(NEW.traceparent);
            NEW.trace_id := coalesce(NEW.trace_id, substr(NEW.traceparent, 4, 32));
        END IF;
        IF NEW.expires_at IS NULL AND (NEW.has_secrets OR expires_after IS NOT NULL) THEN
            NEW.expires_at := greatest(NEW.send_at, NEW.created_at) + coalesce(expires_after, interval '15 minutes');
        END IF;
        IF NEW.run_id IS NOT NULL THEN  -- a step of a sequence waits from the start
            NEW.status := 'waiting';
            NEW.reason := 'step_wait';
            RETURN NEW;
        ELSIF in_sequence THEN
            PERFORM accept_for_sequences(NEW);
        END IF;
        IF NEW.has_secrets THEN
            NEW.data := keep_secrets_apart(NEW, secret_keys);
        END IF;
        IF NEW.attachments IS NOT NULL THEN
            SELECT s.listing, s.bytes INTO NEW.attachments, attached_bytes
            FROM store_attachments(NEW.id, NEW.attachments) s;
            NEW.payload_bytes := NEW.payload_bytes + attached_bytes;
        END IF;
    END IF;

    -- As pgmq.send does, but with a plan that is cached between calls.
    INSERT INTO tidings_pgmq.q_plan (vt, message, headers)
    VALUES ('epoch', to_jsonb(NEW.id), plan_header(NEW.priority, NEW.app, NEW.tenant));
    -- NOTIFY makes commits take turns, so only the first caller to find the planner asleep sends it.
    IF pg_sequence_last_value('planner_asleep') = 1 THEN
        PERFORM setval('planner_asleep', 0), wake_workers('plan');
    END IF;
    RETURN NEW;
END
$$;

CREATE OR REPLACE FUNCTION is_one_plain_id(names text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (cardinality(names) = 1 AND octet_length(names[1]) BETWEEN 1 AND 200 AND strpos(names[1], ':') = 0) IS TRUE
$$;
