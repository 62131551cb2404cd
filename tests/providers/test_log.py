import json

from tests.support.adapters import make_message, send
from tidings.providers.base import Verdict


def test_a_message_is_one_line_of_json_without_the_events_data(capsys):
    message = make_message("log", body="one\ntwo", data={"code": "only-in-data"})
    assert send("log", {}, message).verdict is Verdict.OK
    [line] = capsys.readouterr().out.splitlines()
    assert json.loads(line).items() >= {"id": "msg_1", "body": "one\ntwo"}.items()
    assert "only-in-data" not in line
