"""Keeps URLs that recipients choose from reaching the network that the worker stands in."""

import re
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from yarl import URL

from tidings.providers.base import Setting

ALLOW_HOSTS = Setting(
    "allow_hosts",
    "Host names, addresses and networks (CIDR) that may be reached although they are not public",
    kind="array",
)

BLOCKED = "the address is not public, and allow_hosts does not name it"

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Not public, although `is_global` says so in some or all supported Python versions.
_SPECIAL = (
    IPv4Network("168.63.129.16/32"),  # Azure's host agent
    IPv4Network("192.0.0.0/24"),
    IPv4Network("192.88.99.0/24"),
    IPv6Network("2001::/23"),  # includes Teredo tunnels
    IPv6Network("3fff::/20"),
)
_HOST_NAME = re.compile(r"[\w-]+(\.[\w-]+)*\.?")


def literal_address(host: str) -> IPv4Address | IPv6Address | None:
    """The address that a host spells out, in any form that a socket takes, such as 0x7f.1."""
    try:
        return ip_address(host if ":" in host else socket.inet_aton(host.rstrip(".")))
    except (OSError, ValueError):
        return None


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if carried := address.ipv4_mapped or address.sixtofour:
            return is_public(carried)
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    return (
        address.is_global
        and not address.is_multicast
        and not any(address in network for network in _SPECIAL)
    )


class Guard:
    """Permits public addresses, and whatever `allow_hosts` names."""

    def __init__(self, allow_hosts: Iterable[object] = ()) -> None:
        self._names: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in allow_hosts:
            text = str(entry).strip()
            try:
                self._networks.append(ip_network(text.strip("[]"), strict=False))
            except ValueError:
                if not _HOST_NAME.fullmatch(text) or literal_address(text):
                    raise ValueError(
                        f"allow_hosts: {entry!r} is not a host name, an address or a network; "
                        "give it without a scheme, port or wildcard"
                    ) from None
                self._names.add(str(URL.build(host=text).raw_host).rstrip("."))

    def names(self, host: str) -> bool:
        """Whether this host is trusted by name, wherever it resolves to."""
        return host.lower().rstrip(".") in self._names

    def permits(self, address: IPv4Address | IPv6Address) -> bool:
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        return is_public(address) or any(address in network for network in self._networks)
