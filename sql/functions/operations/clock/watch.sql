-- The first step of a tick, so that the others never act on a jump that has not been noticed.
CREATE OR REPLACE FUNCTION tick_00_watch_clock(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    last record;
BEGIN
    SELECT r.seen_at, r.xmin INTO last FROM clock_reading r;
    -- `at` is when the statement began. It may have waited or worked since, while others read the clock.
    IF at BETWEEN last.seen_at - interval '5 seconds' - greatest(clock_timestamp() - statement_timestamp(), '0')
              AND last.seen_at + interval '5 seconds' THEN
        RETURN false;
    ELSIF at < last.seen_at THEN
        PERFORM note_setback(last.seen_at, last.xmin, at), take_back_jumps(last.seen_at - at, at);
    ELSIF at > last.seen_at + longest_trusted_gap() THEN
        PERFORM note_jump(last.seen_at, at);
    END IF;
    INSERT INTO clock_reading (seen_at) VALUES (at) ON CONFLICT (only_row) DO UPDATE SET seen_at = excluded.seen_at;
    RETURN false;
END
$$;
