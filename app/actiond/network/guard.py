"""Which addresses a URL may reach. Callers connect to the addresses checked here, never to the name again."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from actiond.core.errors import ForbiddenError, SourceError
from actiond.network.links import RTSP, Address

Resolver = Callable[[str], Awaitable[list[str]]]

_NAT64 = IPv6Network("64:ff9b::/96")
_METADATA = {ip_address("fd00:ec2::254"), ip_address("fd20:ce::254"), ip_address("100.100.100.200")}
"""Cloud metadata services that are not link-local."""


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


class Guard:
    def __init__(self, allow_hosts: str, resolver: Resolver = resolve) -> None:
        self._resolver = resolver
        self._names = {entry.strip().lower().strip("[]") for entry in allow_hosts.split(",")}
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in self._names:
            with suppress(ValueError):
                self._networks.append(ip_network(entry, strict=False))

    async def vet(self, address: Address) -> list[str]:
        """The host's IP addresses that may be connected to; there is at least one."""
        try:
            async with asyncio.timeout(5):
                found = await self._resolver(address.host)
        except (OSError, UnicodeError):
            raise SourceError(f"The host {address.host} is unreachable: its name does not resolve.") from None
        ips = {text: _unwrapped(ip_address(text)) for text in found}
        ordinary = {text: ip for text, ip in ips.items() if not _is_special(ip)}
        if not ordinary:
            raise ForbiddenError(
                f"{address.host} is a link-local or special address, which not even ACTIOND_ALLOW_HOSTS can allow."
            )
        if listed := [text for text, ip in ordinary.items() if self._is_listed(address, ip)]:
            return listed
        for ip in ordinary.values():
            if ip.is_loopback or not (ip.is_global or address.scheme in RTSP):
                kind = "loopback" if ip.is_loopback else "private"
                raise ForbiddenError(
                    f"{address.host} is a {kind} address. To allow it, start actiond with "
                    f"ACTIOND_ALLOW_HOSTS={address.host} (if that is set already, add it after a comma)."
                )
        return list(ordinary)

    async def precheck(self, address: Address) -> None:
        """Refuse a URL when it is given. One that does not resolve now may by the time that it is used."""
        with suppress(SourceError):
            await self.vet(address)

    def _is_listed(self, address: Address, ip: IPv4Address | IPv6Address) -> bool:
        named = address.host in self._names or f"{address.host}:{address.port}" in self._names
        return named or any(ip in network for network in self._networks)


def _is_special(ip: IPv4Address | IPv6Address) -> bool:
    return ip.is_link_local or ip.is_multicast or ip.is_unspecified or ip in _METADATA


def _unwrapped(ip: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(ip, IPv4Address):
        return ip
    return IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour or ip
