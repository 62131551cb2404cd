"""What surrounds an email's content: the default layout, and the links that it must show."""

import re
from html import escape

from tidings.rendering.locales import subtags
from tidings.translations import words

_BODY_END = re.compile(r"</body\s*>", re.IGNORECASE)
_BUTTON = (
    '<p style="margin:24px 0"><a href="{}" style="display:inline-block;padding:10px 20px;'
    'border-radius:6px;background:#1f5fbf;color:#ffffff;text-decoration:none">{}</a></p>\n'
)
_SMALL_PRINT = (
    '<p style="margin:24px 0 0;font-size:13px"><a href="{}" style="color:#59636e">{}</a></p>\n'
)


def footer(
    locale: str | None, acknowledge_url: str | None, unsubscribe_url: str | None
) -> tuple[str, str]:
    """As text and as HTML."""
    labels = words(subtags(locale)[0])["email"]
    text = html = ""
    for url, label, shape in (
        (acknowledge_url, labels["acknowledge"], _BUTTON),
        (unsubscribe_url, labels["unsubscribe"], _SMALL_PRINT),
    ):
        if url:
            text += f"\n\n{label}: {url}"
            html += shape.format(escape(url), escape(label))
    return text, html


def with_footer(document: str, footer_html: str) -> str:
    end = _BODY_END.search(document) if footer_html else None
    at = end.start() if end else len(document)
    return document[:at] + footer_html + document[at:]


def default_layout(subject: str, content: str) -> str:
    # No `lang`: the template may have fallen back to a language other than the recipient's.
    return f"""<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(subject)}</title>
</head>
<body style="margin:0;padding:24px 12px;background:#f3f4f6">
<table role="presentation" align="center" width="100%" cellpadding="0" cellspacing="0"
 style="max-width:600px;background:#ffffff;border:1px solid #e3e6ea;border-radius:8px">
<tr><td dir="auto" style="padding:16px 28px 24px;color:#1f2328;overflow-wrap:anywhere;
 font:16px/1.55 -apple-system,'Segoe UI',Roboto,Helvetica,Arial,sans-serif">
{content}</td></tr>
</table>
</body>
</html>
"""
