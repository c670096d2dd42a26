"""Where a cluster's ResourceManagers answer, from the settings."""

from typing import NamedTuple

import httpx

from ...model.errors import Code, Problem
from ...model.settings.declared import ClusterSettings


class Address(NamedTuple):
    # Ends in /v1/cluster.
    rest: str
    jmx: str | None


def addresses(settings: ClusterSettings) -> list[Address]:
    usual = [_address(url) for url in _checked("urls", settings.urls)]
    if settings.jmx_urls is None:
        return usual
    if not settings.jmx_urls:
        return [address._replace(jmx=None) for address in usual]
    if len(settings.jmx_urls) != len(usual):
        raise Problem(
            Code.SOURCE_FAILED, "jmx_urls must have one address for each of urls, in the same order, or none."
        )
    return [
        Address(address.rest, jmx.removesuffix("/jmx") + "/jmx")
        for address, jmx in zip(usual, _checked("jmx_urls", settings.jmx_urls), strict=True)
    ]


def _address(url: str) -> Address:
    root = url.removesuffix("/v1/cluster")
    # Knox leaves /ws out, and does not route /jmx.
    if httpx.URL(root).path.endswith("/resourcemanager"):
        return Address(f"{root}/v1/cluster", None)
    root = root.removesuffix("/ws")
    return Address(f"{root}/ws/v1/cluster", f"{root}/jmx")


def _checked(setting: str, urls: tuple[str, ...]) -> list[str]:
    """An address that passes holds no secret, and may be shown. One that fails is named by its number."""
    for number, url in enumerate(urls, 1):
        if any(mark in url for mark in "@?#"):
            fault = "holds credentials or a query. Take them out, and set auth, user and secret_file."
        elif not _is_http(url):
            fault = "is not a web address. Write it like http://rm1:8088."
        else:
            continue
        raise Problem(Code.SOURCE_FAILED, f"Address {number} of {setting} {fault}")
    return [url.rstrip("/") for url in urls]


def _is_http(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
        return parsed.scheme in ("http", "https") and bool(parsed.host) and 0 < (parsed.port or 1) < 1 << 16
    except (httpx.InvalidURL, ValueError):
        return False
