CREATE OR REPLACE FUNCTION tidings.set_hub(
    time_zone text DEFAULT 'UTC', max_tries integer DEFAULT 50, max_retry_delay interval DEFAULT '15 minutes'
) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    UPDATE hub SET time_zone = checked_time_zone(set_hub.time_zone), max_tries = set_hub.max_tries,
                   max_retry_delay = set_hub.max_retry_delay
    WHERE only_row
$$;
COMMENT ON FUNCTION tidings.set_hub IS
    'Sets the hub''s time zone and its caps on retries. The default caps keep trying for about nine hours.';
GRANT EXECUTE ON FUNCTION tidings.set_hub TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.set_channel(channel text, concurrency integer) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_channel(channel);
    UPDATE channel c SET concurrency = set_channel.concurrency WHERE c.name = set_channel.channel;
$$;
COMMENT ON FUNCTION tidings.set_channel IS 'Sets how many calls a worker makes at once on each lane of a channel.';
GRANT EXECUTE ON FUNCTION tidings.set_channel TO tidings_admin, tidings_api;
