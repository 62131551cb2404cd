-- Recipients pull these channels from the hub, so their texts are stored and never see a provider.
CREATE OR REPLACE FUNCTION is_pull_channel(channel text) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT channel IN ('inbox', 'rss') $$;

-- Where a batch is kept, hidden, while a worker renders it.
CREATE OR REPLACE FUNCTION group_being_rendered(lane lane) RETURNS text
LANGUAGE sql STABLE
AS $$ SELECT tidings_private.group_named('file', lane, '*') $$;
