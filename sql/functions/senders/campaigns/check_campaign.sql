-- Whether a campaign fits its app's present configuration.
CREATE OR REPLACE FUNCTION check_campaign(k campaign) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    rule event_type := require_event_type(k.app, k.type);
    offered text[] := channels_of_type(k.app, k.type);
    sample tidings.event;
BEGIN
    IF rule.category <> k.category THEN
        PERFORM refuse('conflict', format('event type "%s" is no longer in category "%s"', k.type, k.category));
    ELSIF (require_category(k.app, k.category)).class = 'transactional' THEN
        PERFORM refuse('invalid', format('category "%s" is transactional, so a campaign cannot send in it', k.category),
                       'Recipients must be able to say no: use a promotional or operational category.');
    ELSIF k.channels = '{}' OR NOT k.channels <@ offered THEN
        PERFORM refuse('invalid', format('channels must be some of those that "%s" uses: %s', k.type,
                                         array_to_string(offered, ', ')));
    END IF;
    PERFORM check_data(k.variables);
    PERFORM refuse('missing_key', format('variables lacks %s, which the template of "%s" declares',
                                         string_agg(format('"%s"', key), ', '), k.type))
    FROM tidings.template_keys(k.app, k.type) keys,
         unnest(CASE WHEN k.template IS NULL THEN keys.declared ELSE rule.requires || rule.secrets END) key
    WHERE coalesce(k.variables -> key, 'null') = 'null' HAVING count(*) > 0;
    PERFORM check_campaign_steps(k);
    sample.link := k.link;
    sample.data := k.variables;
    sample.send_at := k.send_at;
    sample.expires_at := k.expires_at;
    PERFORM check_options(sample);
END
$$;
