-- An inbox is complete up to this seq: no entry will ever appear at or below it.
CREATE OR REPLACE FUNCTION inbox_watermark(recipient_id bigint, app text) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN coalesce((SELECT h.watermark FROM inbox_head h
                     WHERE h.recipient_id = $1 AND h.app_id = (SELECT a.id FROM inbox_app a WHERE a.app = $2)), 0);
END
$$;

-- Never moves back, and never past the last entry. Returns where it stands.
CREATE OR REPLACE FUNCTION inbox_advance(recipient_id bigint, app text, seq bigint) RETURNS bigint
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    UPDATE inbox_head h SET watermark = least($3, h.last_seq)
    WHERE h.recipient_id = $1 AND h.app_id = (SELECT a.id FROM inbox_app a WHERE a.app = $2) AND h.watermark < $3;
    SELECT inbox_watermark($1, $2);
$$;
