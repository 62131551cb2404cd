"""The base of adapters whose recipients each bring a URL."""

from typing import ClassVar

from yarl import URL

from tidings.providers.base import Outcome, Setting, Verdict
from tidings.providers.guard import ALLOW_HOSTS
from tidings.providers.http import CallFailedError, HttpAdapter, parse_url

RELAY = Setting("base_url", "A relay that gets every request, with the path of the recipient's URL")


class OwnUrlAdapter(HttpAdapter):
    address_is_url = True
    settings: ClassVar[tuple[Setting, ...]] = (ALLOW_HOSTS, RELAY)

    def target(self, address: str) -> URL:
        """Where the request for this address goes. The guard judges a relay too."""
        try:
            url = parse_url(address)
        except ValueError as error:
            raise CallFailedError(Outcome(Verdict.BAD_ADDRESS, f"the address is {error}")) from None
        return parse_url(self.base_url + url.raw_path_qs) if self.base_url else url
