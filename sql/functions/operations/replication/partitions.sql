-- Which of the hub's subscriptions lacks this table. Its rows are then skipped without an error.
CREATE OR REPLACE FUNCTION subscriptions_without(relation regclass) RETURNS SETOF name
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT s.subname FROM pg_subscription_rel r JOIN pg_subscription s ON s.oid = r.srsubid
    WHERE r.srrelid = 'inbox_day'::regclass
      AND NOT EXISTS (SELECT FROM pg_subscription_rel x WHERE x.srrelid IN (relation, 'inbox_entry'::regclass))
$$;

-- Only where entries come through the parent table. Otherwise it is better that replication stops than skips them.
CREATE OR REPLACE FUNCTION follow_inbox_day() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM subscriptions_without('inbox_entry')) THEN
        PERFORM make_inbox_partition(NEW.starts_at);
    END IF;
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION days_without_partition() RETURNS SETOF timestamptz
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT d.starts_at FROM inbox_day d WHERE to_regclass(inbox_partition_name(d.starts_at)) IS NULL $$;
