-- A hub that was off and a clock that leapt look the same from inside. Either way, deleting can wait until
-- someone has had the time to look.
CREATE OR REPLACE FUNCTION longest_trusted_gap() RETURNS interval
LANGUAGE sql IMMUTABLE
AS $$ SELECT interval '24 hours' $$;

-- A later jump counts as one day toward the wait of an earlier one, so a hub that runs once a week still cleans.
CREATE OR REPLACE FUNCTION note_jump(left_at timestamptz, landed_at timestamptz) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    UPDATE clock_jump j
    SET trusted_at = j.trusted_at + (note_jump.landed_at - note_jump.left_at - longest_trusted_gap())
    WHERE j.trusted_at > note_jump.left_at;
    INSERT INTO clock_jump (left_at, landed_at, trusted_at)
    VALUES (note_jump.left_at, note_jump.landed_at, note_jump.landed_at + interval '72 hours');
$$;

-- Setting the clock back undoes as much of the jumps that it crosses.
CREATE OR REPLACE FUNCTION take_back_jumps(setback interval, at timestamptz) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    UPDATE clock_jump j
    SET landed_at = CASE WHEN j.landed_at > at THEN j.landed_at - setback ELSE j.landed_at END,
        trusted_at = j.trusted_at - setback;
    DELETE FROM clock_jump j WHERE j.landed_at <= j.left_at + longest_trusted_gap();
$$;

-- The time by which history is deleted: the clock's, less the jumps that are not trusted yet.
CREATE OR REPLACE FUNCTION retention_time(at timestamptz) RETURNS timestamptz
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET timezone = 'UTC' AS $$
DECLARE
    noticed timestamptz := coalesce(
        (SELECT r.seen_at FROM clock_reading r WHERE at > r.seen_at + longest_trusted_gap()), at);
BEGIN
    RETURN noticed - (SELECT coalesce(sum(j.landed_at - j.left_at), '0')
                      FROM clock_jump j WHERE j.trusted_at > noticed);
END
$$;

CREATE OR REPLACE FUNCTION clean_90_trusted_jumps(at timestamptz) RETURNS boolean
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    DELETE FROM clock_jump j
    WHERE j.id IN (SELECT x.id FROM clock_jump x WHERE x.trusted_at <= (SELECT r.seen_at FROM clock_reading r)
                   FOR UPDATE SKIP LOCKED);
    SELECT false;
$$;

CREATE OR REPLACE FUNCTION tidings.trust_clock() RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ DELETE FROM clock_jump $$;
COMMENT ON FUNCTION tidings.trust_clock IS
    'Says that the clock is right after the jump that health reports, so that retention catches up at once.';
GRANT EXECUTE ON FUNCTION tidings.trust_clock TO tidings_admin;

CREATE OR REPLACE FUNCTION health_80_clock(at timestamptz) RETURNS SETOF finding
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp SET timezone = 'UTC' AS $$
    SELECT 'degraded'::health_status, 'clock_jumped', NULL,
           format('The clock jumped ahead by %s, or no worker ran for that long. Retention does not count that time '
                  'until %s.', in_words(sum(j.landed_at - j.left_at)), spell_time(max(j.trusted_at))),
           format('The database''s clock says %s. If that is wrong, correct it before then. If it is right, wait, '
                  'or run `SELECT tidings.trust_clock()`.', spell_time(at))
    FROM clock_jump j WHERE j.trusted_at > at HAVING count(*) > 0
$$;
