"""Mail with no database: EmailMessage through a pool of aiosmtplib connections."""

import asyncio
import sys
from email.message import EmailMessage

import aiosmtplib
import uvloop

CONNECTIONS = 8  # as many as a worker's email lane


def build(number):
    mail = EmailMessage()
    mail["From"] = "Shop <shop@example.com>"
    mail["To"] = f"u{number}@example.com"
    mail["Subject"] = f"Order {number} shipped"
    mail.set_content("It is on its way.")
    mail.add_alternative("<p>It is on its way.</p>", subtype="html")
    return mail


async def send(port, numbers):
    async with aiosmtplib.SMTP(hostname="127.0.0.1", port=port, start_tls=False) as connection:
        for number in numbers:
            await connection.send_message(build(number))


async def main(port, count):
    print("started", flush=True)
    numbers = iter(range(count))
    await asyncio.gather(*(send(port, numbers) for _ in range(CONNECTIONS)))
    await asyncio.Event().wait()  # a worker does not exit when it is done either


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
