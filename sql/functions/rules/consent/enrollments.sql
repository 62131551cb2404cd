CREATE OR REPLACE FUNCTION tidings.enroll(
    app text, recipient text, category text, channel text DEFAULT NULL, source text DEFAULT NULL, mode text DEFAULT NULL
) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    class text := (require_category(app, category)).class;
BEGIN
    PERFORM require_channel_of(app, category, channel);
    IF channel = 'rss' OR class = 'promotional' AND NOT suits_promotion(channel) THEN
        PERFORM refuse('invalid',
                       format('category "%s" reaches %s only by the recipient''s own subscription', category, channel));
    END IF;
    IF starts_with(recipient, 'group:') THEN
        IF NOT EXISTS (SELECT FROM recipient_group g WHERE g.app = app AND g.name = after_colon(recipient)) THEN
            PERFORM refuse_missing(app, 'group', after_colon(recipient));
        END IF;
        INSERT INTO group_enrollment (group_name, app, category, channel, mode, source, created_at)
        VALUES (after_colon(recipient), app, category, channel, mode, checked_source(source), clock())
        ON CONFLICT ON CONSTRAINT one_group_enrollment_a_channel DO UPDATE SET mode = excluded.mode;
    ELSE
        INSERT INTO enrollment (recipient_id, app, category, channel, mode, source, created_at)
        VALUES (find_or_add_recipient(app, without_user_prefix(recipient)), app, category, channel, mode,
                checked_source(source), clock())
        ON CONFLICT ON CONSTRAINT one_enrollment_a_channel DO UPDATE SET mode = excluded.mode;
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.enroll IS
    'Records the sender''s choice that a recipient, or whoever is in group:NAME at the time, gets a category. '
    'It never overrides an opt-out.';

CREATE OR REPLACE FUNCTION tidings.unenroll(app text, recipient text, category text, channel text DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    recipient_id bigint;
BEGIN
    IF starts_with(recipient, 'group:') THEN
        DELETE FROM group_enrollment g
        WHERE g.app = app AND g.category = category AND g.group_name = after_colon(recipient)
          AND (channel IS NULL OR g.channel = channel);
    ELSE
        recipient_id := require_recipient(app, without_user_prefix(recipient));
        DELETE FROM enrollment e
        WHERE e.recipient_id = recipient_id AND e.app = app AND e.category = category
          AND (channel IS NULL OR e.channel = channel);
    END IF;
    IF NOT FOUND THEN
        PERFORM refuse('not_found', format('"%s" is not enrolled in category "%s"%s',
                                           left(recipient, 200), left(category, 100), ' on ' || left(channel, 100)));
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.unenroll IS
    'Ends the enrollment of a recipient or of group:NAME on one channel, or (null) all of them.';

GRANT EXECUTE ON FUNCTION tidings.enroll, tidings.unenroll TO tidings_admin, tidings_api;
