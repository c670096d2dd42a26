"""Whom we trust when we call out: the system's authorities, or the one in a given file."""

import ssl
from functools import cache
from pathlib import Path


def trusting(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=ca_file)
    # From 3.13, Python would refuse an authority that plain `openssl req -x509` made, as it states no key usage.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


@cache
def system_trust() -> ssl.SSLContext:
    """Kept, since reading the system's certificates costs more than a poll."""
    return trusting(None)
