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
        PERFORM make_inbox_partition(NEW.starts_at, is_original => false);
    END IF;
    RETURN NULL;
END
$$;

-- A subscription that has stopped cannot hear of later days, so those up to tomorrow are taken for granted.
CREATE OR REPLACE FUNCTION original_inbox_days(at timestamptz) RETURNS timestamptz[]
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT ARRAY(
        SELECT d.starts_at FROM inbox_day d
        UNION ALL
        SELECT at + make_interval(days => 1 - n) FROM generate_series(0, 401) n
        WHERE at + make_interval(days => 2 - n) > least(at, (SELECT max(r.ran_at) FROM recurrence r))
          AND EXISTS (SELECT FROM subscriptions_without('inbox_entry')))
$$;
