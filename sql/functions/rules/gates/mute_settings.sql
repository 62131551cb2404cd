CREATE OR REPLACE FUNCTION tidings.mute(
    app text DEFAULT NULL, type text DEFAULT NULL, until timestamptz DEFAULT NULL, action text DEFAULT 'hold',
    note text DEFAULT NULL, tenant text DEFAULT NULL, mute_id bigint DEFAULT NULL
) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    PERFORM require_app_and_type(app, type, tenant), require_one_of('action', action, '{hold,discard}');
    IF until <= clock() OR until > '9000-01-01Z' THEN
        PERFORM refuse('invalid', 'until must be in the future, and before the year 9000', 'Leave it out for no end.');
    END IF;
    PERFORM lock_mute(app, tenant, type, mute_id);
    PERFORM discard_backlog(app, tenant, type);
    INSERT INTO mute AS m (app, tenant, type, action, until, note) VALUES (app, tenant, type, action, until, note)
    ON CONFLICT ON CONSTRAINT one_mute_a_scope DO UPDATE
        SET id = excluded.id, action = excluded.action, until = excluded.until, note = excluded.note
        WHERE (m.action, m.until, m.note) IS DISTINCT FROM (excluded.action, excluded.until, excluded.note)
          AND (mute_id IS DISTINCT FROM 0 OR m.until <= clock());
    IF FOUND THEN
        PERFORM follow_mute_change(app, tenant, type);
    ELSE  -- where there was no mute there was no row to lock, so another may have come first
        PERFORM lock_mute(app, tenant, type, mute_id);
    END IF;
    RETURN (SELECT m.action FROM mute_on(app, tenant, type, clock()) m);
END
$$;
COMMENT ON FUNCTION tidings.mute IS
    'Stops an event type, a tenant, an app or, with none of them, the whole hub, including what is queued. '
    'action: hold until the mute ends, or discard. Give as mute_id the id that mutes() showed for this scope, or 0 if '
    'it showed none, and the call is refused if that has changed. '
    'Returns the action that now applies, which for a tenant is discard if its app''s mute says so.';

CREATE OR REPLACE FUNCTION tidings.unmute(
    app text DEFAULT NULL, type text DEFAULT NULL, tenant text DEFAULT NULL, mute_id bigint DEFAULT NULL,
    OUT ended text, OUT events bigint, OUT notifications bigint, OUT still text
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    PERFORM require_app_and_type(app, type, tenant);
    ended := (lock_mute(app, tenant, type, mute_id)).action;
    PERFORM discard_backlog(app, tenant, type);
    DELETE FROM mute m WHERE (m.app, m.tenant, m.type) IS NOT DISTINCT FROM (app, tenant, type);
    IF FOUND THEN
        PERFORM follow_mute_change(app, tenant, type);
    END IF;
    SELECT coalesce(sum(u.events), 0), coalesce(sum(u.notifications), 0) INTO events, notifications
    FROM unsent_counts(app, tenant, type) u WHERE ended IS NOT NULL AND u.is_due AND u.action IS NULL;
    still := (SELECT m.action FROM mute_on(app, tenant, type, clock()) m);
END
$$;
COMMENT ON FUNCTION tidings.unmute IS
    'Ends the mute on exactly this event type, tenant, app or hub, and releases what it held, oldest first. '
    'ended is that mute''s action, or null if there was none. It counts the events and notifications that are now '
    'free to go. still is the action of a wider mute that remains. mute_id is as for mute.';
GRANT EXECUTE ON FUNCTION tidings.mute, tidings.unmute TO tidings_admin, tidings_api;

-- Returns the mute in force on exactly this scope. Refuses if the caller saw another, or saw none as 0.
CREATE OR REPLACE FUNCTION lock_mute(app text, tenant text, type text, seen_id bigint) RETURNS mute
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    present mute;
BEGIN
    SELECT * INTO present FROM mute m
    WHERE (m.app, m.tenant, m.type) IS NOT DISTINCT FROM (app, tenant, type) AND (m.until <= clock()) IS NOT TRUE
    FOR UPDATE;
    IF seen_id <> coalesce(present.id, 0) THEN
        PERFORM refuse('conflict', format(CASE WHEN present.id IS NULL THEN '%s is no longer muted'
                                               WHEN seen_id = 0 THEN '%s is muted already'
                                               ELSE 'the mute on %s has changed since you saw it' END,
                                          scope_name(app, type, tenant)),
                       'Nothing was changed.');
    END IF;
    RETURN present;
END
$$;

-- Drops all that is due of the types that a mute discards just now, and says whether there are any. It comes before a
-- change too, since workers may not have reached what arrived during the mute.
CREATE OR REPLACE FUNCTION discard_backlog(app text, tenant text, type text) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    INSERT INTO discarded_backlog (app, type, sequence, tenant, last_event, muted_at, detail)
    SELECT t.*, coalesce(tenant, ''), coalesce(pg_sequence_last_value('tidings.event_id_seq'), 0), clock(), m.detail
    FROM (SELECT x.app, x.name, '' AS sequence FROM event_type x
          UNION SELECT v.app, s.send, v.type FROM sequence_version v, unnest(v.steps) s) t,
         narrowest_mute(t.app, tenant, t.name, clock(), t.sequence) m
    WHERE (is_within(t.app, t.name, app, type) OR is_within(t.app, t.sequence, app, type)) AND m.action = 'discard'
    ORDER BY t.app, t.name, t.sequence
    ON CONFLICT ON CONSTRAINT discarded_backlog_pkey DO UPDATE
        SET last_event = excluded.last_event, muted_at = excluded.muted_at, detail = excluded.detail;
    RETURN FOUND;
END
$$;

-- Lifting a narrow mute that held can leave its types to a wider one that discards.
CREATE OR REPLACE FUNCTION follow_mute_change(app text, tenant text, type text) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    SELECT look_again(app, CASE WHEN NOT discard_backlog(app, tenant, type) THEN 'muted' END,
                      -- A sequence's steps are of other types.
                      CASE WHEN (app, type) NOT IN (SELECT v.app, v.type FROM sequence_version v) THEN type END);
    SELECT look_again(app, 'sequence_held') WHERE EXISTS (SELECT FROM sequence_version);
$$;

CREATE OR REPLACE FUNCTION tidings.mutes(app text DEFAULT NULL, tenant text DEFAULT NULL)
RETURNS TABLE (app text, type text, action text, until timestamptz, note text, tenant text, id bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app_and_type(app, NULL, tenant);
    -- The note on the hub's mute is for operators, not for each app, and an app's is not for its tenants.
    SELECT m.app, m.type, m.action, m.until,
           CASE WHEN mutes.app IS NULL OR m.app = mutes.app AND (mutes.tenant IS NULL OR m.tenant = mutes.tenant)
                THEN m.note END, m.tenant, m.id
    FROM mute m
    WHERE (mutes.app IS NULL OR m.app IS NULL OR m.app = mutes.app) AND (m.until IS NULL OR m.until > clock())
      AND (m.tenant = mutes.tenant) IS NOT FALSE
    ORDER BY m.app NULLS FIRST, m.tenant NULLS FIRST, m.type NULLS FIRST;
$$;
COMMENT ON FUNCTION tidings.mutes IS 'The mutes in force: all, or those that touch one app or one of its tenants.';
GRANT EXECUTE ON FUNCTION tidings.mutes TO tidings_reader, tidings_admin, tidings_api;
