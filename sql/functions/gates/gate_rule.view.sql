-- What the gates need to know of each event type.
CREATE OR REPLACE VIEW gate_rule AS
SELECT t.app, t.name AS type, coalesce(t.urgency, c.urgency) AS urgency,
       (SELECT f.period FROM folding f WHERE f.app = t.app AND f.category = t.category) AS fold,
       own.type AS own_type,  -- set if the type has a throttle, and so keys, of its own
       coalesce(own.period, shared.period) AS period,
       c.class <> 'transactional'
           AND EXISTS (SELECT FROM recipient_throttle r WHERE r.app = t.app AND r.category = t.category OFFSET 0) AS is_lengthened
FROM event_type t
JOIN category c ON c.app = t.app AND c.name = t.category
LEFT JOIN throttle own ON own.app = t.app AND own.category IS NULL AND own.type = t.name
LEFT JOIN throttle shared ON shared.app = t.app AND shared.category = t.category;
