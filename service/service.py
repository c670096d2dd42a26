"""The running product: a store, its settings, and the cache in front of it."""

import math
import threading
from collections.abc import Generator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path

from ..adapters.format import Hints
from ..cache.answers import Answers
from ..cache.documents import Documents
from ..cache.shared import Shared
from ..model.access import LOCAL, OWNER, Caller, Token
from ..model.deadline import Deadline
from ..model.settings.declared import Settings
from ..model.settings.live import LiveSettings
from ..model.time import clock
from ..reports.query.context import QueryContext
from ..store.engines.engine import Session
from ..store.reader import StoreReader
from ..store.store import open_store
from ..store.tables import gauges, loads, tokens
from ..store.tables.about_store import reporting_zone
from .meters import Meters
from .settings_watcher import SettingsFile, SettingsWatcher
from .store_state import StateWatcher, StoreState


class Service:
    def __init__(
        self,
        settings: Settings,
        folder: Path,
        synthetic: bool = False,
        local_token: str | None = None,
        file: SettingsFile | None = None,
    ) -> None:
        self.folder, self.synthetic = folder, synthetic
        self.settings_watcher = SettingsWatcher(settings, file, folder)
        shared = Shared(settings.redis_url, fingerprint()) if settings.redis_url else None
        self.answers, self.documents = Answers(shared), Documents(shared)
        self.engine = open_store(settings, folder)
        self.store_state = StateWatcher(self.engine)
        self.meters = Meters()
        self.stopping = threading.Event()
        # For commands on this machine, which prove their right by reading it from the data folder.
        self.local_token = local_token or tokens.new_secret()
        self._local_digest = tokens.digest(self.local_token)

    @property
    def settings(self) -> Settings:
        return self.settings_watcher.live_settings().settings

    def close(self) -> None:
        self.engine.close()

    def token(self, secret: str, state: StoreState) -> Token | None:
        digest = tokens.digest(secret)
        return LOCAL if digest == self._local_digest else state.tokens.get(digest)

    @contextmanager
    def query(self, caller: Caller, deadline: Deadline, live: LiveSettings | None = None) -> Generator[QueryContext]:
        with self.engine.reading(deadline) as session:
            live = live or self.settings_watcher.live_settings()
            yield QueryContext(StoreReader(session), caller, live, clock.now(), deadline)

    def hints(self, session: Session, cluster: str, timezone: str | None = None) -> Hints:
        """For what is captured now."""
        settings = self.settings.cluster(cluster)
        own = timezone or settings.timezone or loads.pinned_zone(session, cluster)
        zone = clock.zone_named(own or reporting_zone(session).key)
        return Hints(zone, clock.now(), cluster=cluster, settings=settings, queues=gauges.leaf_queues(session, cluster))

    @contextmanager
    def administering(self) -> Generator[Session]:
        with self.engine.writing(None) as session:
            yield session
        self.store_state.take()

    @contextmanager
    def as_owner(self, dry_run: bool = False) -> Generator[tuple[Session, QueryContext]]:
        """To ask and to write in one transaction, so that no load and no other replica comes between the two."""
        with self.engine.reading() if dry_run else self.administering() as session:
            live = self.settings_watcher.live_settings()
            yield session, QueryContext(StoreReader(session), OWNER, live, clock.now(), Deadline(math.inf))

    @contextmanager
    def managing_tokens(self) -> Generator[Session]:
        with self.engine.writing_tokens() as session:
            yield session
        self.store_state.take()


@cache
def fingerprint() -> str:
    """Of the code. What other code answered or loaded is not reused: after an upgrade, a correction must show."""
    digest = sha256()
    package = Path(__file__).parents[1]
    for folder in ("adapters", "api", "model", "reports", "schema", "service", "store"):
        for path in sorted((package / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
