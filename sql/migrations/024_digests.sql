-- A category without a row has the defaults.
CREATE TABLE digest_setting (
    app text NOT NULL,
    category text NOT NULL,
    class text NOT NULL CONSTRAINT transactional_messages_cannot_be_digested CHECK (class <> 'transactional'),
    time_of_day time NOT NULL,
    period duration,  -- gathers for this long what would otherwise go at once
    max_items integer NOT NULL CONSTRAINT max_items_is_1_to_50 CHECK (max_items BETWEEN 1 AND 50),
    has_template boolean NOT NULL,
    PRIMARY KEY (app, category),
    FOREIGN KEY (app, category, class) REFERENCES category (app, name, class) ON UPDATE CASCADE ON DELETE CASCADE
);

-- A `digested` notification. The planner only adds rows and the flush only updates them, so neither waits.
CREATE TABLE digest_item (
    notification_id bigint PRIMARY KEY,
    recipient_id bigint NOT NULL,
    due_at timestamptz NOT NULL,
    digest_id bigint,  -- the digest's notification, once there is one
    position integer,
    template_id integer,  -- null past the cap
    app text NOT NULL,
    category text NOT NULL,
    channel text NOT NULL
);
CREATE INDEX digest_item_due ON digest_item (due_at) WHERE digest_id IS NULL;
CREATE INDEX digest_item_gathering ON digest_item (recipient_id, app, category, channel, due_at) WHERE digest_id IS NULL;
CREATE INDEX digest_item_by_digest ON digest_item (digest_id, position) WHERE digest_id IS NOT NULL;

INSERT INTO reason VALUES
    ('digest',       'It goes out as an item of a digest.'),
    ('digest_time',  'An email with attachments waits for the time of the digest, and goes on its own.'),
    ('digest_empty', 'Every item had left the digest by the time that it could be sent.'),
    ('already_read', 'The recipient read it in their inbox before the digest went out.');

INSERT INTO template (type, version, document)
SELECT 'tidings.digest', 0, (jsonb_object_agg(language, variant) -> 'en')
       || jsonb_build_object('locales', jsonb_object_agg(language, variant) - 'en')
FROM (VALUES
    ('en', $${{ title }}: {{ count }} {{ "update" if count == 1 else "updates" }}$$, 'and {{ more }} more'),
    ('es', $${{ title }}: {{ count }} {{ "novedad" if count == 1 else "novedades" }}$$, 'y {{ more }} más'),
    ('zh', '{{ title }}：{{ count }} 条更新', '另有 {{ more }} 条')
) words (language, subject, more),
LATERAL (SELECT $${% if more %}$$ || more || $${% endif %}$$) ending (text),
LATERAL (SELECT jsonb_build_object('body', $${% for thread in threads %}{% for item in thread.items %}
- {{ item.subject or item.body | truncate(80) }} {{ item.link }}
{% endfor %}{% endfor %}

$$ || ending.text)) brief (parts),
LATERAL (SELECT jsonb_build_object('subject', subject, 'body', $${% for thread in threads %}
{% if not loop.first %}
---

{% endif %}
{% if thread.items | length > 1 %}
### {{ thread.key }}

{% endif %}
{% for item in thread.items %}
{% if item.subject %}
**[{{ item.subject }}]({{ item.link }})**
{{ item.body }}
{% else %}
{{ item.body }}
[{{ item.link }}]({{ item.link }})
{% endif %}

{% endfor %}
{% endfor %}
$$ || ending.text, 'channels', jsonb_build_object('sms', brief.parts, 'push', brief.parts))) whole (variant);
