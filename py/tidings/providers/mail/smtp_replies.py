"""What an SMTP server's refusal means, by its code and by what it answers."""

import re
from enum import StrEnum

from tidings.providers.base import Verdict


class Step(StrEnum):
    CONNECT = "connecting"
    LOGIN = "AUTH"
    SENDER = "MAIL FROM"
    RECIPIENT = "RCPT TO"
    DATA = "DATA"
    CONTENT = "the content"  # from here on, the server may have taken the mail


_ENHANCED_CODE = re.compile(r"#?[45]\.(\d{1,3}\.\d{1,3})\b")
_NO_SUCH_MAILBOX = {"1.1", "1.2", "1.3", "1.6", "1.10", "2.1"}
_TOO_BIG = {"2.2", "2.3", "3.4"}
_BAD_SENDER = {"1.7", "1.8"}
_ANOTHER_MIGHT_ACCEPT = {"4.5", "6.7"}  # over the sending limit; no SMTPUTF8 further on
_ABOUT_THE_MAILBOX = re.compile(
    r"no such|unknown (user|recipient)|user unknown|(user|mailbox) (not found|unavailable)"
    r"|does not exist|invalid (recipient|address|mailbox)",
    re.IGNORECASE,
)


def verdict_for_reply(step: Step, code: int, text: str) -> Verdict:
    enhanced = match[1] if (match := _ENHANCED_CODE.match(text)) else ""
    if not 400 <= code < 600:
        return Verdict.NETWORK
    if code < 500:
        about_the_server = code in (421, 454) or enhanced.startswith(("3.", "4."))
        about_the_address = step is Step.RECIPIENT or enhanced.startswith("2.")
        return Verdict.DEFERRED if about_the_address and not about_the_server else Verdict.REFUSED
    if step is Step.LOGIN or code in (530, 535) or enhanced in _BAD_SENDER:
        return Verdict.CONFIGURATION
    if step is Step.CONNECT or enhanced in _ANOTHER_MIGHT_ACCEPT:
        return Verdict.REFUSED
    if enhanced in _TOO_BIG or (code == 552 and not enhanced.startswith("7.")):
        return Verdict.BAD_MESSAGE
    if step is Step.SENDER:
        return Verdict.CONFIGURATION
    if enhanced.startswith("7."):
        return Verdict.REFUSED
    if enhanced in _NO_SUCH_MAILBOX:
        # Some servers judge the sender only now. That must not cost a recipient their address.
        return Verdict.CONFIGURATION if "sender address" in text.lower() else Verdict.BAD_ADDRESS
    # Words alone are enough to stop trying this message, never to give up the address.
    if step is Step.CONTENT or _ABOUT_THE_MAILBOX.search(text):
        return Verdict.BAD_MESSAGE
    return Verdict.REFUSED
