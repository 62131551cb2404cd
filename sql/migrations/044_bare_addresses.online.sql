-- A whole domain shares a few masked names, so the name alone does not find a bare address's rows.
CREATE INDEX CONCURRENTLY IF NOT EXISTS notification_by_bare_address
    ON notification (recipient text_pattern_ops, hashtext(lower(coalesce(address, '')))) WHERE recipient_id IS NULL;
