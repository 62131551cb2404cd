-- A segment can name someone only through an attribute, as in customer_id IN ('alice', 'bob').

-- The attributes that hold their id or an address of theirs, and select nobody else.
CREATE OR REPLACE FUNCTION identifying_attributes(recipient_id bigint) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT jsonb_object_agg(a.key, a.value) FROM recipient r, jsonb_each_text(r.attributes) a
    WHERE r.id = $1 AND CASE
        WHEN a.value = r.external_id OR lower(a.value) IN (SELECT lower(h.address) FROM held_addresses($1) h) THEN NOT EXISTS (
            SELECT FROM recipient other
            WHERE other.directory = r.directory AND other.id <> $1
              AND (other.attributes ->> a.key = a.value OR other.attributes -> a.key @> to_jsonb(a.value))) END
$$;

CREATE OR REPLACE FUNCTION segment_without(part jsonb, identifying jsonb, compared text DEFAULT NULL) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN coalesce(CASE jsonb_typeof(part)
        WHEN 'object' THEN (
            SELECT jsonb_object_agg(key, segment_without(value, identifying, CASE WHEN key <> 'attribute' THEN part ->> 'attribute' END))
            FROM jsonb_each(part))
        WHEN 'array' THEN (SELECT jsonb_agg(segment_without(item, identifying, compared)) FROM jsonb_array_elements(part) item)
        WHEN 'string' THEN CASE WHEN part = identifying -> compared THEN '"(erased)"'::jsonb END
    END, part);
END
$$;

-- Such a change leaves the audience as it was, so it is no edit, and a confirmed campaign may have it.
CREATE OR REPLACE FUNCTION is_erasure(old_segment jsonb, new_segment jsonb) RETURNS boolean
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT $2 = segment_without($1, nullif(current_setting('tidings.erasing', true), '')::jsonb) AND $1 <> $2 $$;

CREATE OR REPLACE FUNCTION erase_from_segments(recipient_id bigint) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    apps text[] := ARRAY(SELECT DISTINCT k.app FROM campaign k WHERE k.app = ANY (apps_that_know(recipient_id)));
    identifying jsonb := CASE WHEN apps <> '{}' THEN identifying_attributes(recipient_id) END;
BEGIN
    IF identifying IS NULL THEN
        RETURN;
    END IF;
    PERFORM set_config('tidings.erasing', identifying::text, true);
    UPDATE campaign k SET segment = segment_without(k.segment, identifying)
    WHERE k.app = ANY (apps) AND k.segment <> segment_without(k.segment, identifying);
    PERFORM set_config('tidings.erasing', '', true);
    UPDATE audit a SET detail = segment_without(a.detail, identifying)
    WHERE a.app = ANY (apps) AND a.action IN ('campaign.created', 'campaign.edited')
      AND a.detail <> segment_without(a.detail, identifying);
END
$$;
