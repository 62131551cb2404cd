"""What the bot answers, by the language of the Telegram user."""

# ruff: noqa: RUF001 - Chinese punctuation

WORDS = {
    "en": {
        "expired": "To connect this chat, open a new link from the app. Each works once, "
        "for 15 minutes.",
        "pending": "Another chat is connected. This one takes its place once you confirm there, "
        "or after a wait if nobody objects.",
        "stopped": "You will get no more messages here.",
        "acknowledged": "Acknowledged.",
        "unknown": "This alert is no longer known.",
    },
    "es": {
        "expired": "Para conectar este chat, abre un enlace nuevo desde la aplicación. "
        "Cada uno sirve una vez, durante 15 minutos.",
        "pending": "Hay otro chat conectado. Este lo sustituirá cuando lo confirmes allí o, "
        "si nadie se opone, tras un tiempo de espera.",
        "stopped": "No recibirás más mensajes aquí.",
        "acknowledged": "Confirmado.",
        "unknown": "Esta alerta ya no existe.",
    },
    "zh": {
        "expired": "如需绑定此对话，请从应用中打开新的链接。每个链接仅可使用一次，15 分钟内有效。",
        "pending": "已绑定另一个对话。在那里确认后，或等待期内无人反对，此对话即会取代它。",
        "stopped": "您不会再在此收到消息。",
        "acknowledged": "已确认。",
        "unknown": "该告警已不存在。",
    },
}
