"""Sends messages through Apprise. Its URLs hold passwords, so nothing that it says is passed on."""

import logging
import re
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from apprise import Apprise

# Apprise escapes a body for each service, but leaves a title as it is.
_MARKUP = re.compile(r"[<>\[\]*`~|@\\]")


class Channel:
    """The way to one URL."""

    def __init__(self, url: str) -> None:
        self._url = url

    @cached_property
    def _apprise(self) -> "Apprise":
        # Imported here, as it takes most of a second to read its first URL.
        from apprise import Apprise, AppriseAsset, PersistentStoreMode

        # Both quote URLs in their warnings.
        for library in ("apprise", "urllib3"):
            logging.getLogger(library).propagate = False
        asset = AppriseAsset(
            app_id="corehours",
            app_desc="corehours",
            storage_mode=PersistentStoreMode.MEMORY,
            pgp_autogen=False,
            pem_autogen=False,
            # With a time limit it would send from a pool of its own, for which a process waits before it ends.
            service_timeout=0,
            async_mode=False,
        )
        apprise = Apprise(asset=asset)
        try:
            apprise.add(self._url)  # pyright: ignore[reportUnknownMemberType]
        except Exception:  # some of its parsers raise, with the URL in the message
            apprise.clear()
        return apprise

    def fault(self) -> str | None:
        """Why nothing can be sent to it."""
        if len(self._apprise) > 1:
            return 'It holds several URLs. Write them as a list: notify = ["...", "..."].'
        if not len(self._apprise):
            return "Apprise cannot read this URL. Write it like mailtos://user:password@host or jsons://host/path."
        return None

    def send(self, title: str, body: str) -> str | None:
        """Gives the reason if it failed. Both are plain text."""
        plain_title = " ".join(_MARKUP.sub(" ", title).split())
        with self._apprise.notify(body, plain_title, "warning", "text") as result:  # pyright: ignore[reportUnknownMemberType]
            return None if result else _reason(" ".join(entry.message for entry in result.logs()))


def _reason(logged: str) -> str:
    if status := re.search(r"\berror=([45]\d\d)\b", logged):
        return f"The recipient answered with HTTP status {status[1]}."
    return (
        "The recipient could not be reached, or refused the login or the message. `apprise -vv -b test URL` says why."
    )
