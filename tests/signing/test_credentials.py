import pytest
from itsdangerous import BadSignature

from tidings.errors import UserError
from tidings.signing.credentials import key_id, reveal, seal, signer

FIRST, SECOND = "the first long secret key", "the second long secret key"


@pytest.fixture(autouse=True)
def first_key(monkeypatch):
    monkeypatch.setenv("TIDINGS_SECRET_KEY", FIRST)
    monkeypatch.delenv("TIDINGS_OLD_SECRET_KEY", raising=False)


@pytest.mark.parametrize("value", ["hunter2", "密码 \n", "enc:looks like one"])
def test_a_value_is_hidden_repeatably_and_comes_back(value):
    stored = seal(value)
    assert stored.startswith(f"enc:{key_id()}:") and value not in stored
    assert seal(value) == seal(stored) == stored
    assert reveal(stored) == value


def test_a_reference_is_read_from_the_environment_when_revealed(monkeypatch):
    stored = seal("env:TIDINGS_CREDENTIAL_HOOK")
    with pytest.raises(UserError, match="TIDINGS_CREDENTIAL_HOOK is not set"):
        reveal(stored)
    monkeypatch.setenv("TIDINGS_CREDENTIAL_HOOK", "s3")
    assert reveal(stored) == "s3"


@pytest.mark.parametrize("use", [seal, reveal])
@pytest.mark.parametrize("name", ["TIDINGS_SECRET_KEY", "HOME", "TIDINGS_CREDENTIAL_A\n", ""])
def test_no_other_variable_can_be_named(use, name):
    with pytest.raises(UserError, match="starts with TIDINGS_CREDENTIAL_"):
        use(f"env:{name}")


def test_the_old_key_opens_credentials_and_links_during_a_rotation(monkeypatch):
    stored, link = seal("hunter2"), signer("unsubscribe").dumps([1])
    monkeypatch.setenv("TIDINGS_SECRET_KEY", SECOND)
    with pytest.raises(UserError, match="another TIDINGS_SECRET_KEY"):
        reveal(stored)
    monkeypatch.setenv("TIDINGS_OLD_SECRET_KEY", FIRST)
    assert signer("unsubscribe").loads(link) == [1]
    rotated = seal(stored)
    monkeypatch.delenv("TIDINGS_OLD_SECRET_KEY")
    assert reveal(rotated) == "hunter2"


def test_a_damaged_credential_is_named_as_such():
    with pytest.raises(UserError, match="damaged"):
        reveal(seal("hunter2")[:-6])


def test_a_link_serves_one_purpose():
    with pytest.raises(BadSignature):
        signer("preferences").loads(signer("unsubscribe").dumps("alice"))


@pytest.mark.parametrize(("key", "cause"), [("", "is not set"), ("short", "under 16")])
def test_a_missing_or_weak_key_is_refused(monkeypatch, key, cause):
    monkeypatch.setenv("TIDINGS_SECRET_KEY", key)
    with pytest.raises(UserError, match=cause):
        seal("hunter2")
