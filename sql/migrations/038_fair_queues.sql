-- On a new hub, the earlier migrations have just made these.
DO $$ BEGIN PERFORM tidings_pgmq.drop_queue(q) FROM unnest(ARRAY(SELECT queue_name FROM tidings_pgmq.meta)) q; END $$;

-- Two queues, each read by group. Neither is read by visibility time, so that index would only be written to.
DO $$ BEGIN PERFORM tidings_pgmq.create('plan'), tidings_pgmq.create('send'); END $$;
DROP INDEX IF EXISTS tidings_pgmq.q_plan_vt_idx, tidings_pgmq.q_send_vt_idx;
CREATE INDEX q_plan_by_group ON tidings_pgmq.q_plan (((headers ->> 'x-pgmq-group') COLLATE "C"), msg_id);
CREATE INDEX q_send_by_group ON tidings_pgmq.q_send (((headers ->> 'x-pgmq-group') COLLATE "C"), msg_id);

-- The channels that have ever had a provider.
CREATE TABLE served_channel (channel text PRIMARY KEY REFERENCES channel);
INSERT INTO served_channel SELECT DISTINCT channel FROM lane_queue;
DROP TABLE lane_queue;

-- Which part of a group was served last.

CREATE TABLE queue_turn (
    parent text COLLATE "C" PRIMARY KEY,
    last_served text COLLATE "C" NOT NULL
) WITH (fillfactor = 50);

-- Notifications taken from one group.
CREATE TYPE portion AS (queue_group text, ids bigint[]);

-- While targets is null: the recipient up to whom the audience has been written down.
ALTER TABLE fanout ADD written_through bigint NOT NULL DEFAULT 0;
