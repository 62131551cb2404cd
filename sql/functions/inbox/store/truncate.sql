-- Ends every entry from the days before that of `before`, in UTC. Readers lose them at once. Their partitions go now,
-- or in a later call if someone is using them. Returns the time from which entries are kept.
CREATE OR REPLACE FUNCTION inbox_truncate(before timestamptz) RETURNS timestamptz
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    horizon timestamptz := date_trunc('day', before, 'UTC');
BEGIN
    UPDATE inbox_horizon h SET kept_from = horizon WHERE h.kept_from < horizon;
    horizon := (SELECT h.kept_from FROM inbox_horizon h);
    PERFORM drop_inbox_partitions(horizon);
    RETURN horizon;
END
$$;
