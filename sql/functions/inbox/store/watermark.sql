-- An inbox is complete up to this seq: no entry will ever appear at or below it.
CREATE OR REPLACE FUNCTION inbox_watermark(recipient_id bigint, app text) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    RETURN coalesce((SELECT h.watermark FROM inbox_head h
                     WHERE h.recipient_id = recipient_id
                       AND h.app_id = (SELECT a.id FROM inbox_app a WHERE a.app = app)), 0);
END
$$;

-- Never moves back, and never past the last entry. Returns where it stands.
CREATE OR REPLACE FUNCTION inbox_advance(recipient_id bigint, app text, seq bigint) RETURNS bigint
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    UPDATE inbox_head h SET watermark = least(inbox_advance.seq, h.last_seq)
    WHERE h.recipient_id = inbox_advance.recipient_id
      AND h.app_id = (SELECT a.id FROM inbox_app a WHERE a.app = inbox_advance.app) AND h.watermark < inbox_advance.seq;
    SELECT inbox_watermark(recipient_id, app);
$$;
