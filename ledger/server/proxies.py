"""The addresses that `--proxy` means. uvicorn would accept any text, and then never match it."""

import re
import socket
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_interface, ip_network

from ledger.base.errors import BadInput

# The last label starts with a letter, since a resolver would take `8080` or `10.1` for an address.
_HOST_NAME = re.compile(r"([\w-]+\.)*[a-z][\w-]*\.?", re.ASCII | re.IGNORECASE)


def trusted(proxies: Sequence[str], family: socket.AddressFamily) -> list[str]:
    """For a server that listens in `family`. Raises BadInput for what could never match."""
    networks = [network for proxy in proxies if proxy != "*" for network in _networks(proxy)]
    if "*" in proxies:
        return ["*"]
    # A proxy further out may be of the other family, but the nearest one has to connect.
    version = 6 if family == socket.AF_INET6 else 4
    if networks and all(network.version != version for network in networks):
        raise BadInput(
            f"--host listens only on IPv{version}, but --proxy names no IPv{version} address"
        )
    return [*map(str, networks)]


def _networks(proxy: str) -> list[IPv4Network | IPv6Network]:
    if _HOST_NAME.fullmatch(proxy):
        try:
            found = socket.getaddrinfo(proxy, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            raise BadInput(f"--proxy {proxy}: the name cannot be resolved: {error}") from None
        return [ip_network(address[0]) for *_, address in found]
    try:
        given = ip_interface(proxy)
    except ValueError:
        raise BadInput(
            f"--proxy {proxy!r}: give one address, network or host name, with no scheme, port or "
            "brackets; repeat the option for more"
        ) from None
    address, network = given.ip, given.network
    if int(address) != int(network.network_address):
        raise BadInput(f"--proxy {proxy}: give the address {address} or the network {network}")
    if network.is_multicast or network.is_unspecified:
        raise BadInput(f"--proxy {proxy}: no connection comes from there; give the proxy's address")
    if isinstance(address, IPv6Address) and address.ipv4_mapped:  # it connects over IPv4
        return [network, ip_network((address.ipv4_mapped, network.prefixlen - 96))]
    return [network]
