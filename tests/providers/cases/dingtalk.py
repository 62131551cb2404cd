import hashlib
import hmac
import time
from base64 import b64decode

from tests.support.adapters import Case
from tests.support.http_server import Response
from tidings.providers.base import Verdict

TOKEN = "dingTalkTokenForTests"
SECRET = "SECdingTalkSecret"


def answer(code, text="refused"):
    return Response(200, {"errcode": code, "errmsg": text})


def serve(request):
    query = request.query
    assert (request.method, request.path, query["access_token"]) == ("POST", "/robot/send", TOKEN)
    assert abs(int(query["timestamp"]) / 1000 - time.time()) < 3600
    signed = f"{query['timestamp']}\n{SECRET}".encode()
    if b64decode(query["sign"]) != hmac.new(SECRET.encode(), signed, hashlib.sha256).digest():
        return answer(310000, "sign not match")
    body = request.json()
    assert set(body) == {"msgtype", "text"} and body["msgtype"] == "text"
    assert body["text"]["content"] and len(request.body) <= 20_000
    return answer(0, "ok")


CASE = Case(
    type="dingtalk",
    config=lambda url: {"allow_hosts": ["127.0.0.1"]},
    address=lambda url: f"{url}/robot/send?access_token={TOKEN}",
    serve=serve,
    secrets=[TOKEN, SECRET],
    message={"contact_secret": SECRET},
    errors=[
        *((answer(code), Verdict.REFUSED) for code in (-1, 987654)),
        *((answer(code), Verdict.DEFERRED) for code in (410100, 130101)),
        *((answer(code), Verdict.BAD_ADDRESS) for code in (400013, 400101, 300005, 400102, 400106)),
        *((answer(code), Verdict.BAD_MESSAGE) for code in (460101, 430101, 430104, 400105)),
        (answer(310000), Verdict.CONFIGURATION),
    ],
)
CASES = [CASE]
