-- `tidings migrate` calls this for each of the hub's own messages, with its text in py/tidings/translations.
-- Messages that wait refer to a template's row, so changed text becomes a new edition. So do the copies that apps
-- with a layout or a sender have, which take the same number, above all earlier ones.
CREATE OR REPLACE FUNCTION declare_built_in_template(name text, wanted jsonb) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO template (app, type, version, edition, document, layout, sender, created_at)
    SELECT copy.app, copy.type, 0,
           (SELECT coalesce(max(t.edition), 0) + 1 FROM template t WHERE t.type IN (name, ':' || name)),
           wanted, copy.layout, copy.sender, clock()
    FROM (SELECT NULL AS app, name AS type, NULL AS layout, NULL AS sender
          UNION ALL
          SELECT s.app, ':' || name, s.layout, s.sender FROM email_setting s) copy
    WHERE wanted IS DISTINCT FROM (SELECT t.document FROM template t JOIN built_in_template(NULL, name) USING (id))
$$;
