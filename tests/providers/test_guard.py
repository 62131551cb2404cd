"""The guard is judged on values: nothing here opens a connection."""

import pytest

from tidings.providers.guard import Guard, literal_address

NOT_PUBLIC = """
    0.0.0.0 0 10.0.0.1 100.64.0.1 127.0.0.1 127.0.0.1. 127.1 2130706433 0x7f000001 0177.0.0.1
    168.63.129.16 169.254.0.1 172.16.0.1 192.0.0.192 192.168.1.1 198.18.0.1 224.0.0.1
    255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 ::ffff:7f00:1 ::ffff:0:a00:1
    64:ff9b::a00:1 64:ff9b:1::808:808 2002:a00:1:: 2001:0:808:808::1 2001:db8::1 fc00::1
    fe80::1%eth0 fec0::1 ff02::1
"""
PUBLIC = "8.8.8.8 172.32.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::"


@pytest.mark.parametrize("host", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_is_refused_in_any_spelling(host):
    assert not Guard().permits(literal_address(host))


@pytest.mark.parametrize("host", PUBLIC.split())
def test_a_public_address_is_permitted(host):
    assert Guard().permits(literal_address(host))


def test_allow_hosts_opens_only_what_it_names():
    guard = Guard(["10.1.0.0/16", "[fd00::1]", " Hooks.Internal. ", "bücher.internal"])
    hosts = ["10.1.2.3", "::ffff:10.1.2.3", "fd00::1", "10.2.0.1", "fd00::2"]
    assert [guard.permits(literal_address(host)) for host in hosts] == [True] * 3 + [False] * 2
    names = ["hooks.internal", "xn--bcher-kva.internal", "a.hooks.internal", "hooks.internal.net"]
    assert [guard.names(name) for name in names] == [True, True, False, False]


@pytest.mark.parametrize("entry", ["http://a.internal", "a.internal:80", "*.internal", "10.1", ""])
def test_an_entry_that_could_never_match_is_refused(entry):
    with pytest.raises(ValueError, match="allow_hosts"):
        Guard([entry])
