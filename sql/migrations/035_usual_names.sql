ALTER TYPE ruling RENAME TO decision;
ALTER TYPE candidate_ruling RENAME TO candidate_decision;
ALTER TYPE screening RENAME TO gate_result;
ALTER TYPE room RENAME TO capacity;
ALTER TYPE filing RENAME TO delivery;

ALTER TYPE demand RENAME TO routing_key;
ALTER TABLE waiting_line RENAME demand TO routing_key;

-- A provider has a priority, and a message has a lane. tidings.event.priority is public, so it stays.
ALTER TABLE lane RENAME TO lane_queue;
ALTER TYPE priority RENAME TO lane;
ALTER TYPE routing_key RENAME ATTRIBUTE priority TO lane;
ALTER TABLE lane_queue RENAME priority TO lane;
ALTER TABLE fanout RENAME priority TO lane;
ALTER TABLE notification RENAME priority TO lane;

-- A template has parts, and an audience has chunks.
ALTER TABLE campaign_part RENAME TO campaign_chunk;

ALTER TABLE callback_item RENAME carrier_id TO delivery_event_id;

ALTER TABLE filed_text RENAME TO stored_text;
ALTER TABLE stored_text RENAME filed_on TO last_used_on;
ALTER SEQUENCE filed_text_id_seq RENAME TO stored_text_id_seq;

DO $$
DECLARE
    renamed record;
    statement text;
BEGIN
    FOR renamed IN SELECT * FROM (VALUES
        ('lane_queue'::regclass, 'lane', 'lane_queue'), ('waiting_line', 'demand', 'routing_key'),
        ('campaign_chunk', 'campaign_part', 'campaign_chunk'), ('stored_text', 'filed_text', 'stored_text')
    ) names (relation, before, after) LOOP
        FOR statement IN
            SELECT format('ALTER INDEX %I RENAME TO %I', c.relname, replace(c.relname, renamed.before, renamed.after))
            FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
            WHERE i.indrelid = renamed.relation AND strpos(c.relname, renamed.before) > 0
            UNION ALL
            SELECT format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I',
                          renamed.relation, c.conname, replace(c.conname, renamed.before, renamed.after))
            FROM pg_constraint c
            WHERE c.conrelid = renamed.relation AND c.contype NOT IN ('p', 'u')
              AND strpos(c.conname, renamed.before) > 0
        LOOP
            EXECUTE statement;
        END LOOP;
    END LOOP;
END
$$;
