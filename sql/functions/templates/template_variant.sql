CREATE OR REPLACE FUNCTION current_template(app text, type text) RETURNS TABLE (id integer)
LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (SELECT t.id FROM tidings_private.template t WHERE t.app = $1 AND t.type = $2 ORDER BY t.version DESC LIMIT 1),
        (SELECT t.id FROM tidings_private.template t WHERE t.app IS NULL AND t.type = 'default'
         ORDER BY t.version DESC LIMIT 1))
$$;

CREATE OR REPLACE FUNCTION tidings.template_variant(template_id integer, channel text, locale text)
RETURNS TABLE (subject text, body text, html text, layout text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT parts ->> 'subject', parts ->> 'body', parts ->> 'html', t.layout
    FROM template t
    CROSS JOIN LATERAL (
        SELECT jsonb_object_agg(part.key, part.value ORDER BY language.rank, variant.rank) AS parts
        FROM (VALUES (1, t.document),
                     (2, t.document -> 'locales' -> split_part(locale, '-', 1)),
                     (3, t.document -> 'locales' -> locale)) language (rank, document),
             LATERAL (VALUES (1, language.document), (2, language.document -> 'channels' -> channel)) variant (rank, document),
             jsonb_each(variant.document) part
    ) merged
    WHERE t.id = template_id
$$;
COMMENT ON FUNCTION tidings.template_variant IS 'The source that a template version uses for one channel and locale.';
GRANT EXECUTE ON FUNCTION tidings.template_variant TO tidings_worker, tidings_admin, tidings_api;
