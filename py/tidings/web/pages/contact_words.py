"""What the binding pages say, in each language: a heading, a line, then any buttons."""

# ruff: noqa: RUF001 - Chinese punctuation

WORDS = {
    "en": {
        "verify": ("Confirm your address", "Get messages from {app} at {address}?", "Confirm"),
        "change": (
            "Did you ask for this?",
            "Someone asked to send your messages to {address} instead. "
            "Unless you object, that will happen.",
            "Yes, use the new address",
            "No, keep this one",
        ),
        "active": ("Confirmed", "Messages will now go to {address}."),
        "pending": (
            "One more step",
            "We have written to your present address. {address} takes its place once you "
            "confirm there, or after a wait if nobody objects.",
        ),
        "objected": ("Nothing has changed", "Messages will not go to {address}."),
        "expired": ("This link no longer works", "It has been used or has expired."),
    },
    "es": {
        "verify": (
            "Confirma tu dirección",
            "¿Quieres recibir los mensajes de {app} en {address}?",
            "Confirmar",
        ),
        "change": (
            "¿Lo has pedido tú?",
            "Alguien ha pedido que tus mensajes se envíen a {address}. Si no te opones, así será.",
            "Sí, usar la nueva dirección",
            "No, mantener esta",
        ),
        "active": ("Confirmado", "A partir de ahora los mensajes irán a {address}."),
        "pending": (
            "Falta un paso",
            "Hemos escrito a tu dirección actual. {address} la sustituirá cuando lo confirmes "
            "allí o, si nadie se opone, tras un tiempo de espera.",
        ),
        "objected": ("No ha cambiado nada", "Los mensajes no irán a {address}."),
        "expired": ("Este enlace ya no funciona", "Ya se ha usado o ha caducado."),
    },
    "zh": {
        "verify": ("确认您的地址", "要在 {address} 接收 {app} 的消息吗？", "确认"),
        "change": (
            "这是您本人的操作吗？",
            "有人请求将您的消息改发到 {address}。如您不反对，变更将会生效。",
            "是，使用新地址",
            "不是，保留现有地址",
        ),
        "active": ("已确认", "今后消息将发送到 {address}。"),
        "pending": (
            "还差一步",
            "我们已通知您的现有地址。在那里确认后，或等待期内无人反对，{address} 即会取代它。",
        ),
        "objected": ("未作任何更改", "消息不会发送到 {address}。"),
        "expired": ("此链接已失效", "链接已被使用或已过期。"),
    },
}
