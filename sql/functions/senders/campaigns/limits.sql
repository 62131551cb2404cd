CREATE OR REPLACE FUNCTION tidings.campaign_limits(app text, OUT campaigns_per_week integer,
                                                   OUT campaigns_per_recipient integer)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT coalesce(l.per_week, 2), l.per_recipient
      FROM require_app(campaign_limits.app) a LEFT JOIN campaign_limit l ON l.app = a.name $$;
COMMENT ON FUNCTION tidings.campaign_limits IS
    'How many campaigns an app may send in a week, and how many one recipient may get.';
GRANT EXECUTE ON FUNCTION tidings.campaign_limits TO tidings_reader, tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.set_campaign_limits(
    app text, campaigns_per_week integer DEFAULT 2, campaigns_per_recipient integer DEFAULT NULL
) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO campaign_limit (app, per_week, per_recipient)
    SELECT set_campaign_limits.app, set_campaign_limits.campaigns_per_week, set_campaign_limits.campaigns_per_recipient
    FROM tidings.campaign_limits(set_campaign_limits.app) l
    WHERE (l.campaigns_per_week, l.campaigns_per_recipient) IS DISTINCT FROM (
        set_campaign_limits.campaigns_per_week, set_campaign_limits.campaigns_per_recipient)
    ON CONFLICT ON CONSTRAINT campaign_limit_pkey DO UPDATE
        SET per_week = excluded.per_week, per_recipient = excluded.per_recipient
$$;
COMMENT ON FUNCTION tidings.set_campaign_limits IS
    'Sets how many campaigns an app may send in an ISO week, and how many of them one recipient may get (null: all).';
GRANT EXECUTE ON FUNCTION tidings.set_campaign_limits TO tidings_admin, tidings_api;
