CREATE OR REPLACE FUNCTION previewed_template(app text, type text, version integer, draft jsonb)
RETURNS tidings_private.template
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    chosen tidings_private.template;
BEGIN
    IF draft IS NOT NULL AND version IS NOT NULL THEN
        PERFORM refuse('invalid', 'give a version or a template to preview, not both');
    ELSIF draft IS NOT NULL THEN
        PERFORM check_template(draft);
        chosen.document := draft;
    ELSIF version IS NOT NULL THEN
        chosen := saved_template(app, type, version);
    ELSE
        SELECT t.* INTO chosen FROM current_template(app, type) c JOIN template t ON t.id = c.id;
    END IF;
    SELECT s.* INTO chosen.layout, chosen.sender, chosen.brand, chosen.partials
    FROM surroundings_of(app, chosen.document) s;
    RETURN chosen;
END
$$;

-- All that the renderer needs for one message of an edition.
CREATE OR REPLACE FUNCTION message_source(
    chosen tidings_private.template, app text, type text, channel text, locale text, time_zone text, data jsonb,
    attributes jsonb, link text, tenant text DEFAULT NULL
) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET jit = off AS $$
#variable_conflict use_variable
DECLARE
    rule tidings_private.event_type := require_event_type(app, type);
    its_category tidings_private.category := require_category(app, rule.category);
    app_url text := (SELECT a.url FROM app a WHERE a.name = app);
    own record;
BEGIN
    SELECT * INTO own FROM tenant_identity(app, tenant);
    locale := coalesce(locale, own.locale);
    RETURN (
        SELECT jsonb_build_object(
            'version', chosen.version,
            'channel', channel,
            'app_url', app_url,
            'source', to_jsonb(variant) || jsonb_build_object(
                'layout', CASE WHEN channel = 'email' THEN chosen.layout END),
            'brand', brand_for(chosen.brand, locale),
            'partials', chosen.partials,
            'tenant', jsonb_strip_nulls(own.variables),
            'sender', CASE WHEN channel = 'email' THEN coalesce(own.sender, chosen.sender) END,
            'data', data,
            'needs', rule.requires || rule.secrets,
            'recipient', coalesce(attributes, '{}') || jsonb_build_object(
                'id', 'sample', 'locale', replace(locale, '_', '-'),
                'time_zone', zone.name),
            'event', jsonb_build_object(
                'id', 0, 'app', app, 'type', type, 'category', rule.category, 'link', resolved_link(app_url, link),
                'urgency', effective_urgency(NULL, rule, its_category),
                'created_at', to_char(clock() AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"+00:00"')),
            'unsubscribe_url', CASE WHEN has_unsubscribe_link(its_category.class, channel)
                                    THEN tidings.public_url() || '/unsubscribe/sample' END)
        FROM effective_time_zone(app, time_zone, tenant) zone, variant_of(chosen.document, channel, locale) variant);
END
$$;

-- The recipient is made up, so that the right to configure is not a right to read the directory.
CREATE OR REPLACE FUNCTION tidings.preview_template(
    app text, type text, channel text DEFAULT 'email', locale text DEFAULT NULL, time_zone text DEFAULT NULL,
    data jsonb DEFAULT '{}', attributes jsonb DEFAULT '{}', link text DEFAULT 'https://example.com/link',
    version integer DEFAULT NULL, template jsonb DEFAULT NULL, tenant text DEFAULT NULL
) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off AS $$
#variable_conflict use_variable
DECLARE
    sample jsonb := (tidings.template_keys(app, type)).sample;
    chosen tidings_private.template := previewed_template(app, type, version, template);
BEGIN
    PERFORM check_tenant(tenant), require_channel(channel), check_data(coalesce(data, '{}')),
            require_object(coalesce(attributes, '{}'), 'attributes');
    PERFORM check_locale_names(jsonb_build_object(locale, true)) WHERE locale IS NOT NULL;
    RETURN message_source(chosen, app, type, channel, locale, checked_time_zone(time_zone),
                          sample || coalesce(data, '{}'), attributes, link, tenant);
END
$$;
COMMENT ON FUNCTION tidings.preview_template IS
    'What a send would render: the present template, an earlier version or an unsaved one, with the sample data under '
    'the data given, for a made-up recipient. SQL returns the source and the variables; HTTP and "tidings '
    'preview" render them.';
GRANT EXECUTE ON FUNCTION tidings.preview_template TO tidings_reader, tidings_admin, tidings_api;
