-- A logical replica keeps its sequences far ahead of the marks, so that it can take over at any moment.

-- An unlogged sequence is only a hint, and may start again.
CREATE OR REPLACE FUNCTION mark_sequences() RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO sequence_mark (name, reached)
    SELECT s.name, s.reached
    FROM (SELECT format('%I.%I', n.nspname, c.relname), coalesce(pg_sequence_last_value(c.oid), 0)
          FROM pg_sequence q JOIN pg_class c ON c.oid = q.seqrelid JOIN pg_namespace n ON n.oid = c.relnamespace
          WHERE n.nspname IN ('tidings', 'tidings_private', 'tidings_pgmq') AND c.relpersistence = 'p'
            AND pg_has_role(c.relowner, 'USAGE') OFFSET 0) s (name, reached)
    WHERE NOT EXISTS (SELECT FROM sequence_mark m WHERE m.name = s.name AND m.reached >= s.reached)
    ON CONFLICT (name) DO UPDATE SET reached = excluded.reached;
$$;

-- The gap is more than a hub can use between two marks: a billion, or a million for a 32-bit sequence.
CREATE OR REPLACE FUNCTION skip_past_mark(mark sequence_mark) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    SELECT setval(q.seqrelid, greatest(pg_sequence_last_value(q.seqrelid),
                                       least(mark.reached + least(q.seqmax / 2000, 1000000000), q.seqmax)))
    FROM pg_sequence q WHERE q.seqrelid = to_regclass(mark.name);
$$;

CREATE OR REPLACE FUNCTION follow_sequence_mark() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM skip_past_mark(NEW);
    RETURN NULL;
END
$$;

-- There are some only in a copy whose rows came without that trigger firing.
CREATE OR REPLACE FUNCTION marks_not_reached() RETURNS SETOF sequence_mark
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    SELECT m.* FROM sequence_mark m, to_regclass(m.name) counter
    WHERE counter IS NOT NULL AND coalesce(pg_sequence_last_value(counter), 0) < m.reached
$$;

CREATE OR REPLACE FUNCTION tick_02_mark_sequences(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF is_due('mark sequences', '1 minute', at) THEN
        PERFORM skip_past_mark(m) FROM marks_not_reached() m;
        PERFORM mark_sequences();
    END IF;
    RETURN false;
END
$$;
