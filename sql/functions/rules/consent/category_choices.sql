CREATE OR REPLACE FUNCTION require_choices_fit(app text, category text) RETURNS void
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT refuse('invalid', format('category "%s" is %s, so it cannot %s', c.category, c.class, misfit.what))
    FROM category_choices c,
    LATERAL (SELECT CASE WHEN c.class = 'transactional' AND c.opt_in THEN 'be opt_in'
                         WHEN c.class = 'transactional' AND c.frequency <> 'realtime' THEN 'be digested'
                         WHEN c.class = 'promotional' AND c.floor THEN 'have a floor' END) misfit (what)
    WHERE c.app = require_choices_fit.app AND c.category = require_choices_fit.category AND misfit.what IS NOT NULL
$$;

CREATE OR REPLACE FUNCTION check_choices_fit() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM require_choices_fit(NEW.app, NEW.category);
    RETURN NULL;
END
$$;
-- Deferred, so that one transaction can change a category's class and then its choices.
DROP TRIGGER IF EXISTS check_fit ON category_choices;
CREATE CONSTRAINT TRIGGER check_fit AFTER INSERT OR UPDATE ON category_choices DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION check_choices_fit();

CREATE OR REPLACE FUNCTION require_wording(what text, wording jsonb) RETURNS void
LANGUAGE sql STABLE STRICT SET search_path = tidings_private, pg_temp AS $$
    SELECT refuse('invalid',
                  format('%s must be text, or text by language such as {en: News, es: Noticias}, within 4 kB', what))
    WHERE octet_length(wording::text) > 4096 OR CASE jsonb_typeof(wording)
        WHEN 'string' THEN false
        WHEN 'object' THEN wording = '{}' OR wording @? 'strict $.* ? (@.type() != "string")'
        ELSE true END
$$;

CREATE OR REPLACE FUNCTION tidings.set_category_choices(
    app text, category text, opt_in boolean DEFAULT false, floor boolean DEFAULT false,
    frequency text DEFAULT 'realtime', title jsonb DEFAULT NULL, description jsonb DEFAULT NULL
) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    class text := (require_category(app, category)).class;
BEGIN
    PERFORM require_one_of('frequency', frequency, '{realtime,daily,weekly}'),
            require_wording('title', title), require_wording('description', description);
    IF NOT (opt_in OR floor) AND frequency = 'realtime' AND title IS NULL AND description IS NULL THEN
        DELETE FROM category_choices c WHERE c.app = app AND c.category = category;
        RETURN;
    END IF;
    INSERT INTO category_choices (app, category, class, opt_in, floor, frequency, title, description)
    VALUES (app, category, class, opt_in, floor, frequency, title, description)
    ON CONFLICT ON CONSTRAINT category_choices_pkey DO UPDATE
        SET opt_in = excluded.opt_in, floor = excluded.floor, frequency = excluded.frequency,
            title = excluded.title, description = excluded.description;
    PERFORM require_choices_fit(app, category);
END
$$;
COMMENT ON FUNCTION tidings.set_category_choices IS
    'Sets what a category''s recipients can choose. opt_in: it reaches only subscribers and the enrolled. '
    'floor: it can be narrowed or digested, not silenced. frequency: the default, and the fastest allowed. '
    'title and description, as text or text by language, are what recipients see.';
GRANT EXECUTE ON FUNCTION tidings.set_category_choices TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.category_choices(app text, category text DEFAULT NULL)
RETURNS TABLE (category text, opt_in boolean, floor boolean, frequency text, title jsonb, description jsonb)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(app);
    SELECT c.name, coalesce(x.opt_in, false), coalesce(x.floor, false), coalesce(x.frequency, 'realtime'), x.title,
           x.description
    FROM category c LEFT JOIN category_choices x ON x.app = c.app AND x.category = c.name
    WHERE c.app = category_choices.app AND (category_choices.category IS NULL OR c.name = category_choices.category)
      AND NOT c.is_system ORDER BY c.name;
$$;
COMMENT ON FUNCTION tidings.category_choices IS
    'What recipients can choose in each category of an app, or in the one named.';
GRANT EXECUTE ON FUNCTION tidings.category_choices TO tidings_reader, tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION require_channel_of(app text, category text, channel text, code text DEFAULT 'invalid')
RETURNS void
LANGUAGE sql STABLE STRICT SET search_path = tidings_private, pg_temp AS $$
    SELECT require_channel(channel);
    SELECT refuse(require_channel_of.code, format('category "%s" does not use channel "%s"',
                                                  require_channel_of.category, require_channel_of.channel),
                  format('It uses: %s.', string_agg(c.name, ', ' ORDER BY c.intensity, c.name)))
    FROM channels_of(require_channel_of.app, require_channel_of.category) c
    HAVING NOT bool_or(c.name = require_channel_of.channel);
$$;

CREATE OR REPLACE FUNCTION require_optional(app text, category text) RETURNS void
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT refuse('conflict',
                  format('category "%s" is transactional, so it cannot be switched off or digested', category))
    WHERE (require_category(app, category)).class = 'transactional'
$$;
