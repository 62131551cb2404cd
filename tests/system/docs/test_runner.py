"""The runner of examples notices a wrong page, and lets nothing out."""

import pytest

from tests.support.examples import blocks
from tests.support.smtp_server import SmtpServer
from tests.support.webhook_receiver import WebhookReceiver

WRONG_PAGES = [
    "```sql\nSELECT tidings.nothing();\nSELECT 1;\n```",
    "```sql\nSELECT 12;  -- => 2\n```",
    "```sql\nSELECT 'a', 'b';\n-- => b\n-- => a\n```",
    "```sql\nSELECT 1;  -- => ERROR: division\n```",
    "```sql\nSELECT 1 AS one;\n```\n<!-- output -->\n```text\n two\n-----\n   1\n```",
    "- A list:\n\n  ```sql\n  SELECT 1 / 0;\n  ```",
    "<!-- hidden python\nassert reader.smtp_server.mails\n-->",
    "<!-- not run: -->\n```sh\nfalse\n```",
    "<!-- clok: 1 day -->",
    "```sh\ncurl http://127.0.0.1:8470/api/v1/apps | cat\ntrue\n```",
    "```sh\nSEED=1 make nothing\n```",
    "```console\n$ echo one\ntwo\n```",
    "```yaml\napp: shop\nnothing: 1\n```",
    "```json\n{,}\n```",
    "```nginx\nserver {}\n```",
]

RIGHT_PAGE = """
<!-- hidden sql
INSERT INTO tidings.event (app, type, recipients, data, send_at)
VALUES ('shop', 'order_shipped', '{alice}', '{"order_id": 7}', '2027-01-04 14:00+00');
-->

<!-- clock: 1 hour -->

```python
print(len(reader.smtp_server.mails))  # => 0
```

<!-- clock: 2027-01-04 14:00+00 -->

```sql
SELECT 1 / 0;  -- => ERROR: division by zero
SELECT recipient, status FROM tidings.notification_log WHERE channel = 'email';
```

<!-- output -->
```text
 recipient | status
-----------+--------
 alice     | sent
(1 row)
```

<!-- file: people.csv -->
```csv
carol,carol@example.com
```

```console
$ cat people.csv missing.csv
carol,…
cat: missing.csv
```

<!-- not run: it fails -->
```sh
false
```
"""


@pytest.fixture
def follow(reader, tmp_path):
    def run(text):
        (tmp_path / "page.md").write_text(text, encoding="utf-8")
        reader.follow(blocks("page.md", tmp_path))

    return run


def test_a_wrong_page_fails_and_the_place_is_named(follow):
    for page in WRONG_PAGES:
        with pytest.raises(AssertionError, match=r"page\.md:\d"):
            follow(page)


def test_hidden_set_up_the_clock_files_and_shown_output(follow, smtp_server):
    follow(RIGHT_PAGE)
    assert len(smtp_server.mails) == 1


@pytest.fixture
def strangers():
    with SmtpServer() as mail, WebhookReceiver() as hook:
        yield mail, hook


def test_examples_reach_no_server_but_the_runners_own(strangers, follow, hub, smtp_server):
    mail, hook = strangers
    hub.add_provider("local_mail", "smtp", mail.config)
    hub.add_provider("by_name", "smtp", smtp_server.config | {"host": "localhost"})
    hub.set_contact("shop", "alice", "webhook", hook.url)
    hub.send("shop", "order_shipped", ["alice"], {"order_id": 7})
    follow(f"""
```sh
tidings provider test local_mail alice@example.com || true  # => network
tidings provider test local_hook {hook.url} || true         # => network
curl {hook.url}/api/v1/openapi.json                              # => openapi
```
""")
    assert hub.log("status") == ["waiting", "waiting"]
    assert (mail.connections, hook.connections, smtp_server.connections) == (0, 0, 0)
