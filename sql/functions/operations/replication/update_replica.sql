CREATE OR REPLACE FUNCTION tidings.update_replica() RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT skip_past_mark(m) FROM sequence_mark m;
    SELECT make_inbox_partition(day, is_original => false) FROM unnest(original_inbox_days(clock())) day;
$$;
COMMENT ON FUNCTION tidings.update_replica IS
    'On a logical replica of the hub, moves the sequences past all that the original used, and makes the inbox '
    'partitions that it has made. Health says when this is needed.';
GRANT EXECUTE ON FUNCTION tidings.update_replica TO tidings_admin;

CREATE OR REPLACE FUNCTION health_07_replica(at timestamptz) RETURNS SETOF finding
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT 'out_of_service'::health_status, 'replica_incomplete', NULL,
           'This database is a copy whose sequences are behind its rows, so ids would be used twice.',
           'Run SELECT tidings.update_replica().'
    WHERE EXISTS (SELECT FROM marks_not_reached())
    UNION ALL
    SELECT 'out_of_service', 'replica_incomplete', s.name,
           'This database is a logical replica, and its subscription lacks a day of the inboxes.',
           format('Run SELECT tidings.update_replica(), and then ALTER SUBSCRIPTION %I REFRESH PUBLICATION.', s.name)
    FROM (SELECT DISTINCT subscriptions_without(to_regclass(inbox_partition_name(d.starts_at))) FROM inbox_day d
          WHERE EXISTS (SELECT FROM subscriptions_without('inbox_entry'))) s (name)
$$;
