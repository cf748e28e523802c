"""The names by which a server may be reached. Any other may be a web page's own, rebound to this machine."""

import re
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address

from wakeful.errors import ConfigError

LOOPBACK = "127.0.0.1"
_ALWAYS = ("localhost", LOOPBACK, "[::1]")
_NAME = r"[a-z0-9_](?:[a-z0-9_.-]*[a-z0-9_])?|\[[0-9a-f:.]+\]"
_HOST = re.compile(rf"({_NAME})(:[0-9]{{1,5}})?")  # any port, since a tunnel or a proxy changes it


class Hosts:
    def __init__(self, bound: str = LOOPBACK, allowed: Sequence[str] = ()) -> None:
        self._named = {name.strip().lower() for name in ([allowed] if isinstance(allowed, str) else allowed)}
        for name in self._named:
            if not re.fullmatch(_NAME, name):
                raise ConfigError(
                    "An allowed host is a name such as agents.example.com, with no scheme, port or wildcard, "
                    f"not {name[:100]!r}."
                )
        address = _address(LOOPBACK if bound == "localhost" else bound)
        if address is None:
            raise ConfigError(f"The host to listen on is an IP address such as 0.0.0.0, not {bound[:100]!r}.")
        if not (address.is_loopback or self._named):
            raise ConfigError(
                f"To listen on {bound}, name the hosts that clients will use: "
                "--allowed-host agents.example.com, or WAKEFUL_ALLOWED_HOSTS."
            )
        self.bound = str(address)
        if address.is_unspecified:
            address = ip_address(LOOPBACK if address.version == 4 else "::1")
        self.own = str(address) if address.version == 4 else f"[{address}]"
        """How this machine reaches it."""

    def admit(self, host: str, *, any_address: bool) -> bool:
        if not (match := _HOST.fullmatch(host)):
            return False
        return match[1] in (*_ALWAYS, self.own) or match[1] in self._named or (any_address and bool(_address(match[1])))

    def admit_origin(self, origin: str, scheme: str, host: str) -> bool:
        """Behind a proxy, the page is on https while we are not, and `Host` may be the proxy's name for us."""
        if origin == f"{scheme}://{host}":
            return True
        match = _HOST.fullmatch(origin.removeprefix("https://")) if origin.startswith("https://") else None
        return match is not None and match[1] in self._named and (match[2] is None or match[0] == host)


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text.removeprefix("[").removesuffix("]"))
    except ValueError:
        return None
