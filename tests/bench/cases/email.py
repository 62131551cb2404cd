"""Two-part mails to a loopback SMTP server, planning and records included."""

import sys

from tests.bench.peers import mail_script
from tests.bench.rig import Figure, drain, drain_hub, insert_orders, sink, started

MAILS = 10_000


def tidings_rate(rig):
    with sink() as receiver, rig.shop(MAILS, "email", "u{}@example.com") as hub:
        server = {"host": "127.0.0.1", "port": receiver.smtp_port, "tls": "none"}
        hub.add_provider("mail", "smtp", server | {"from": "Shop <shop@example.com>"})
        insert_orders(hub, MAILS, MAILS)
        return MAILS / drain_hub(hub, receiver, MAILS).seconds


def script_rate():
    with sink() as receiver:
        command = [sys.executable, "-m", mail_script.__name__, str(receiver.smtp_port), str(MAILS)]
        result = drain(started(command), lambda: receiver.received >= MAILS, lambda: True)
        return MAILS / result.seconds


def measure(rig):
    ours, script = rig.medians(lambda: tidings_rate(rig), script_rate)
    yield Figure(
        "Email drain against a script with no database",
        f"{ours:,.0f} and {script:,.0f} a second",
        ours / script,
        at_least=1.0,
    )
