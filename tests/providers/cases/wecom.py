from tests.support.adapters import Case
from tests.support.http_server import Response
from tidings.providers.base import Verdict

KEY = "wecom-key-for-tests"
TARGET = f"/cgi-bin/webhook/send?key={KEY}"


def answer(code, text="refused"):
    return Response(200, {"errcode": code, "errmsg": text})


def serve(request):
    assert (request.method, request.target) == ("POST", TARGET)
    body = request.json()
    assert body["msgtype"] == "text" and set(body["text"]) == {"content"}
    assert 1 <= len(body["text"]["content"].encode()) <= 2048
    return answer(0, "ok")


CASE = Case(
    type="wecom",
    config=lambda url: {"allow_hosts": ["127.0.0.1"]},
    address=lambda url: url + TARGET,
    serve=serve,
    secrets=[KEY],
    errors=[
        (answer(45009), Verdict.DEFERRED),
        (answer(93000), Verdict.BAD_ADDRESS),
        (answer(40008), Verdict.BAD_MESSAGE),
        (answer(40058), Verdict.BAD_MESSAGE),
        (answer(987654), Verdict.REFUSED),
    ],
)
CASES = [CASE]
