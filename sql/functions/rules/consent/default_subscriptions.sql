CREATE OR REPLACE FUNCTION tidings.set_default_subscriptions(app text, category text, subscribe_on text[] DEFAULT '{}')
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    class text := (require_category(app, category)).class;
BEGIN
    PERFORM require_channel(named), require_channel_of(app, category, named) FROM unnest(subscribe_on) named;
    PERFORM refuse('invalid',
                   format('category "%s" is promotional, so only the recipient can subscribe on %s', category, named))
    FROM unnest(subscribe_on) named WHERE class = 'promotional' AND NOT suits_promotion(named);
    DELETE FROM default_subscription d
    WHERE d.app = app AND d.category = category AND (d.channel = ANY (subscribe_on)) IS NOT TRUE;
    INSERT INTO default_subscription (app, channel, category)
    SELECT app, unnest(subscribe_on), category ON CONFLICT DO NOTHING;
END
$$;
COMMENT ON FUNCTION tidings.set_default_subscriptions IS
    'Sets the channels on which binding a contact subscribes the recipient to a category.';
GRANT EXECUTE ON FUNCTION tidings.set_default_subscriptions TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.default_subscriptions(app text) RETURNS TABLE (category text, subscribe_on text[])
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(app);
    SELECT d.category, array_agg(d.channel ORDER BY d.channel) FROM default_subscription d
    WHERE d.app = default_subscriptions.app GROUP BY 1 ORDER BY 1;
$$;
COMMENT ON FUNCTION tidings.default_subscriptions IS
    'The categories that binding a contact subscribes to, with their channels.';
GRANT EXECUTE ON FUNCTION tidings.default_subscriptions TO tidings_reader, tidings_admin, tidings_api;

-- Called when a bound contact becomes active. It passes over what the recipient has switched off.
CREATE OR REPLACE FUNCTION apply_default_subscriptions(app text, recipient_id bigint, channel text, source text)
RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO subscription (recipient_id, app, category, channel, source, created_at)
    SELECT apply_default_subscriptions.recipient_id, d.app, d.category, d.channel,
           checked_source(apply_default_subscriptions.source), clock()
    FROM default_subscription d JOIN category c ON c.app = d.app AND c.name = d.category
    WHERE d.app = apply_default_subscriptions.app AND d.channel = apply_default_subscriptions.channel
      AND (c.class <> 'promotional' OR suits_promotion(apply_default_subscriptions.channel))
      AND NOT is_switched_off(apply_default_subscriptions.recipient_id, apply_default_subscriptions.app, d.category,
                              apply_default_subscriptions.channel)
    ON CONFLICT DO NOTHING
$$;
