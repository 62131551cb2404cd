"""The hub that stories happen in, the servers that it sends to, and one app's view of both."""

import json
import re
from functools import partial
from urllib.parse import urlsplit

import httpx

PUBLIC_URL = "https://hub.example"  # only the paths of its links are ever requested
SMTP_LOGIN = ("hub", "a password that the hub keeps sealed")


class World:
    """`code` is the installation whose commands, worker code and server are in use."""

    def __init__(self, hub, login, smtp, receiver, folder):
        self.hub, self.smtp, self.receiver, self.folder = hub, smtp, receiver, folder
        self.login = login
        self._worker_url, self._server_url = login("tidings_worker"), login("tidings_api")

    def use(self, code):
        self.code, self.address = code, code.serve(self._server_url)

    def browser(self):
        client = httpx.Client(base_url=self.address, trust_env=False, verify=False, timeout=60)
        client.headers["Connection"] = "close"  # an idle connection delays the server's exit
        return self.code.enter_context(client)

    def command(self, *arguments, stdin=None):
        return self.code.command(self.hub.url, *arguments, stdin=stdin)

    def apply(self, **document):
        file = self.folder / "hub.json"
        file.write_text(json.dumps(document))
        self.command("apply", file)

    def work(self):
        """Does all that a worker would do at this time."""
        self.code.deliver(self._worker_url)
        while self._read_a_view():
            self.code.deliver(self._worker_url)

    def _read_a_view(self):
        watches = self.hub.claim_watch()
        for watch, timeout_ms in watches:
            with self.hub.connection.transaction():
                self.hub.rows(f"SET LOCAL statement_timeout = {timeout_ms}")
                self.hub.scan_watch(watch)
        return self.hub.read_campaign_views() or watches


class App:
    """`app.mute(...)` calls `tidings.mute` with the app's name first, and so for every function.

    It starts with Ana and Bob, who have email, and the event type `note` in the category `news`.
    """

    def __init__(self, world, name):
        self.world, self.hub, self.name = world, world.hub, name
        self.set_app()
        self.add_type("note", "news")
        for recipient in ("ana", "bob"):
            self.set_contact(recipient, "email", self.address(recipient))

    def __getattr__(self, function):
        return partial(getattr(self.hub, function), self.name)

    def add_type(self, name, category, kind="operational", channels=("email",), **options):
        self.set_category(category, kind, list(channels))
        self.set_event_type(name, category, **options)
        self.set_template(name, {"subject": "{{ title }}", "body": "About {{ title }}."})

    def add_provider(self, name, provider_type, **settings):
        """A provider for this app alone, which comes before the hub's own."""
        provider = {"type": provider_type, "apps": [self.name], "priority": 1} | settings
        self.world.apply(providers={name: provider})

    def refuse(self, title, command, reply):
        """Sends an event to Ana whose mail the server answers with this reply."""
        self.world.work()  # so that nobody else's mail gets the reply
        self.world.smtp.script(command, reply)
        event = self.tell(title)
        self.world.work()
        return event

    def tell(self, title, *recipients, type="note", **options):
        return self.send(type, list(recipients or ["ana"]), {"title": title}, **options)

    def claim(self):
        """Leases what is due, as a worker that is about to make its calls."""
        jobs = self.hub.claim_all()
        assert {job.app for job in jobs} == {self.name}
        return jobs

    def address(self, recipient):
        return f"{recipient}.{self.name}@example.com"

    def mails(self, recipient="ana"):
        return [m for m in self.world.smtp.mails if m.recipients == [self.address(recipient)]]

    def subjects(self, recipient="ana"):
        """Of all mail that has really arrived, in alphabetical order."""
        return sorted(mail.message["Subject"] for mail in self.mails(recipient))

    def link(self, page, recipient="ana"):
        """The path of the link to that page, in the recipient's latest mail."""
        text = self.mails(recipient)[-1].text
        return urlsplit(re.search(rf"{PUBLIC_URL}/{page}/[\w.~=-]+", text)[0]).path

    def outcomes(self, event):
        return list(map(tuple, self.hub.log("status", "reason", event_id=event)))

    def state_of(self, event):
        [row] = self.events(event)
        return row.status, row.reason

    def visit(self, method, path, token=None, status=200, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        reply = self.world.browser().request(method, path, headers=headers, **options)
        assert reply.status_code == status, f"{reply.status_code} {reply.text}"
        return reply

    def api(self, method, path, token, **options):
        return self.visit(method, f"/api/v1/apps/{self.name}{path}", token, **options).json()
