-- An invitation to prove an address. Spent ones stay for an hour, to be counted.
CREATE TABLE binding (
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE,
    id bigint GENERATED ALWAYS AS IDENTITY,
    app text NOT NULL REFERENCES app,
    channel text NOT NULL CHECK (channel IN ('email', 'sms', 'telegram', 'wechat')),
    address text CHECK ((address IS NOT NULL) = (channel IN ('email', 'sms'))),
    provider_id integer REFERENCES provider ON DELETE CASCADE,
    token_hash bytea UNIQUE,  -- null once spent
    wrong_guesses integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (recipient_id, id)
);
CREATE INDEX binding_by_age ON binding (created_at);

-- A pending contact that waits for the old one's answer.
CREATE TABLE contact_change (
    recipient_id bigint NOT NULL,
    channel text NOT NULL,
    contact_id bigint NOT NULL,
    app text NOT NULL REFERENCES app,
    token_hash bytea NOT NULL UNIQUE,
    activates_at timestamptz NOT NULL,
    PRIMARY KEY (recipient_id, channel),
    FOREIGN KEY (recipient_id, contact_id) REFERENCES contact ON DELETE CASCADE
);
CREATE INDEX contact_change_due ON contact_change (activates_at);

INSERT INTO error_code VALUES
    ('TD040', 'too_many_bindings', 429, 'A recipient has started too many bindings on one channel in an hour.');

INSERT INTO template (type, version, document)
SELECT 'tidings.' || name, 0, jsonb_build_object('subject', subject, 'body', body) FROM (VALUES
    ('verify_email', 'Confirm your email address',
     E'[Confirm this address]({{ link }}) to get messages from {{ event.app }} here. The link lasts 15 minutes.\n\n'
     'If you did not ask for this, you can ignore it.'),
    ('verify_email.es', 'Confirma tu dirección de correo',
     E'[Confirma esta dirección]({{ link }}) para recibir aquí los mensajes de {{ event.app }}. '
     'El enlace dura 15 minutos.\n\nSi no lo has pedido, puedes ignorar este mensaje.'),
    ('verify_email.zh', '请确认您的邮箱地址',
     E'[确认此地址]({{ link }})，即可在此接收 {{ event.app }} 的消息。链接 15 分钟内有效。\n\n如果这不是您的操作，请忽略。'),

    ('verify_phone', 'Your code', '{{ code }} is your {{ event.app }} code. It lasts 15 minutes.'),
    ('verify_phone.es', 'Tu código', '{{ code }} es tu código de {{ event.app }}. Dura 15 minutos.'),
    ('verify_phone.zh', '您的验证码', '您的 {{ event.app }} 验证码是 {{ code }}，15 分钟内有效。'),

    ('contact_change', 'Your messages are about to move',
     E'Someone asked {{ event.app }} to send your messages to {{ new_address }} instead of here. '
     'Unless you object, that happens on {{ at }}.\n\n[Confirm or object]({{ link }})'),
    ('contact_change.es', 'Tus mensajes van a cambiar de destino',
     E'Alguien ha pedido a {{ event.app }} que envíe tus mensajes a {{ new_address }} en lugar de aquí. '
     'Si no te opones, el cambio se hará el {{ at }}.\n\n'
     '[Confirmar o rechazar]({{ link }})'),
    ('contact_change.zh', '您的消息接收地址即将变更',
     E'有人请求 {{ event.app }} 将您的消息改发到 {{ new_address }}。'
     '如您不反对，变更将于 {{ at }} 生效。\n\n[确认或拒绝]({{ link }})'),

    ('contact_activated', 'You are connected', 'Messages from {{ event.app }} will now reach you here.'),
    ('contact_activated.es', 'Conexión completada', 'A partir de ahora recibirás aquí los mensajes de {{ event.app }}.'),
    ('contact_activated.zh', '绑定成功', '今后您将在此收到 {{ event.app }} 的消息。')
) built_in (name, subject, body);

-- Whom a message to a bare address was about, so that export and erasure find it.
CREATE TABLE system_event (
    event_id bigint PRIMARY KEY,
    recipient_id bigint NOT NULL REFERENCES recipient ON DELETE CASCADE
);
CREATE INDEX system_event_by_recipient ON system_event (recipient_id);
