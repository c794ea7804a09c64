"""Which proxy, of those that the environment names, a request goes through."""

import ipaddress
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass


def proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or _is_direct(parts.hostname or "", proxies.get("no", "")):
        return None
    if proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    # Desktops write socks:// for SOCKS 5. People leave the scheme out, and a password's symbols unencoded.
    scheme, rest = proxy.split("://", 1) if "://" in proxy else ("http", proxy)
    credentials, at, host = rest.rpartition("@")
    return f"{'socks5' if scheme == 'socks' else scheme}://{quote(unquote(credentials), safe=':')}{at}{host}"


def client_options(proxy: str | None) -> dict[str, Any]:
    """For an httpx2 client that uses this proxy or none, and still trusts SSL_CERT_FILE."""
    import httpx2  # slow to import, and many commands send nothing

    return {"proxy": proxy, "trust_env": False, "verify": httpx2.create_ssl_context()}


def _is_direct(host: str, no_proxy: str) -> bool:
    """To a proxy, a loopback address would mean the proxy's own machine."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    for entry in no_proxy.split(","):
        with suppress(ValueError):  # a host's name, which urllib matches
            if address in ipaddress.ip_network(entry.strip(), strict=False):
                return True
    return address.is_loopback or address.is_unspecified
