"""Polls the configured clusters: in the background, or one round on request."""

import logging
import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from typing import Annotated, NamedTuple, cast

from msgspec import Meta, Struct
from msgspec.structs import asdict

from ..adapters import registry
from ..adapters.collect import polling
from ..adapters.source import Checkpoint, Heading, Item, Poll, Shortfall, Source
from ..model.access import Role, Token
from ..model.background import workers
from ..model.errors import Code, Problem, quoted, suggestion
from ..model.records import Run
from ..model.schedulers import Scheduler
from ..model.time import clock
from ..store import batches
from ..store.tables import import_digests, runs, sources, versions, vouched
from ..store.tables.about_store import reporting_zone
from ..store.tables.loads import Load
from .loading import ImportCounts, Loading
from .service import Service

_log = logging.getLogger(__name__)


class Polled(ImportCounts, kw_only=True):
    """What one source gave."""

    cluster: Annotated[str, Meta(description="The cluster that was polled.")]
    source: Annotated[str, Meta(description="The command, server or logs.")]
    error: Annotated[str | None, Meta(description="Why it failed. What it gave before that is kept.")]


class Round(Struct):
    """One poll of each source."""

    rows: Annotated[list[Polled], Meta(description="By cluster and source.")]


class Asked(NamedTuple):
    """Who asked for a round, and how."""

    token: Token
    allows_copies: bool = False


class Collector:
    def __init__(self, service: Service) -> None:
        # The sources are made once, so they keep the settings of the start.
        self._service, self._settings = service, service.settings
        # The service's own polls of a source make one load a day. By cluster and source: that day, and the load.
        self._loads: dict[tuple[str, str], tuple[int, Load]] = {}

    @cached_property
    def _sources(self) -> list[tuple[str, Source, "threading.Lock"]]:
        """Made when first needed: the readers are slow to import, and a command that only asks needs none."""
        return [
            (name, source, threading.Lock())
            for name, cluster in self._settings.clusters.items()
            for source in polling.sources_of(cluster)
        ]

    def round(self, asked: Asked, cluster: str | None) -> Round:
        """A cluster with `poll = "off"` is polled only when it is named."""
        caller = asked.token.caller
        caller.require(Role.IMPORTER, "collect")
        settings = self._settings
        mine = [entry for entry in self._sources if caller.sees(entry[0])]
        chosen = [e for e in mine if e[0] == cluster or (cluster is None and settings.cluster(e[0]).poll_seconds)]
        if not chosen:
            what = "Nothing is" if cluster is None else f"Cluster {quoted(cluster)} is not"
            hint = f" {suggestion(cluster, [name for name, _, _ in mine])}" if cluster and mine else ""
            raise Problem(
                Code.UNKNOWN_CLUSTER,
                f"{what} set up for polling.{hint} Name its scheduler and logs under [clusters.NAME] in the settings; "
                "a running server reads them when it starts.",
            )
        with ThreadPoolExecutor(len(chosen)) as pool:
            return Round([poll.result()[0] for poll in [pool.submit(self._poll, *entry, asked) for entry in chosen]])

    @contextmanager
    def running(self) -> Generator[None]:
        service = self._service
        registry.formats()  # else the first import would hold up questions while they load
        self._retire_sources()
        threads = [
            threading.Thread(
                target=polling.repeat,
                args=(partial(self._succeeds, *entry), seconds, entry[1], service.stopping),
                name=f"{entry[0]}/{entry[1].name}",
                daemon=True,
            )
            for entry in self._sources
            if (seconds := self._settings.cluster(entry[0]).poll_seconds)
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            service.stopping.set()
            for thread in threads:
                thread.join()

    def _retire_sources(self) -> None:
        engine, configured = self._service.engine, {(name, source.name) for name, source, _ in self._sources}
        with engine.reading() as session:
            outdated = sources.outdated(session, configured)
        for cluster, name in outdated:
            # A full disk must not keep the service from starting. The next start does this.
            with suppress(Problem), engine.writing(cluster) as session:
                sources.retire(session, cluster, name, any(each == cluster for each, _ in configured))
        self._service.store_state.take()

    def _succeeds(self, cluster: str, source: Source, turn: threading.Lock) -> bool | None:
        """A replica keeps a cluster for as long as it lives, so that the others do not poll it in between."""
        with suppress(Problem):  # the store is away
            if self._service.engine.hold(cluster):
                return self._poll(cluster, source, turn, None)[1]
        return None

    def _poll(self, cluster: str, source: Source, turn: threading.Lock, asked: Asked | None) -> tuple[Polled, bool]:
        """What it gave, and whether to go on at the usual pace."""
        service = self._service
        heading = Heading(source.name, cast(Scheduler, self._settings.cluster(cluster).scheduler))
        error, counts, harmless = None, ImportCounts(), False
        with turn, self._alone(f"{cluster}/{source.name}"), workers(1) as writer:
            try:
                poll, load = self._begin(cluster, source, asked)
                loading = Loading(service, load, heading, writer)
                try:
                    self._read(source, poll, loading)
                finally:
                    counts = loading.finish()
                if counts.set_aside and not loading.sound:
                    error = f"Nothing that it gave could be read. {counts.warnings[0].message}"
            except Problem as problem:
                error, harmless = problem.message, isinstance(problem, Shortfall)
            except Exception:  # a fault in one reader must not end its thread
                _log.exception("Polling %s of %s failed", source.name, cluster)
                error = Code.INTERNAL.meaning
            if not service.stopping.is_set():
                self._note(cluster, source, error)
        return Polled(cluster=cluster, source=source.name, error=error, **asdict(counts)), harmless or error is None

    @contextmanager
    def _alone(self, name: str) -> Generator[None]:
        """A round can be asked of any replica, and must wait for the one that is reading the same source."""
        while not self._service.engine.hold(name):
            if self._service.stopping.wait(0.1):
                raise Problem(Code.UNAVAILABLE, "The service is stopping.")
        try:
            yield
        finally:
            self._service.engine.release(name)

    def _begin(self, cluster: str, source: Source, asked: Asked | None) -> tuple[Poll, Load]:
        service = self._service
        with service.engine.reading() as session:
            state, era = sources.state(session, cluster, source.name), import_digests.era(session, cluster)
            hints = service.hints(session, cluster)

        def running() -> list[Run]:
            with service.engine.reading() as session:
                return runs.running(session, cluster)

        load = Load(cluster, source.name, era, source.name)
        day, last = self._loads.pop((cluster, source.name), (0, load))
        if asked:
            load.token, load.allows_copies = asked.token, asked.allows_copies
        else:
            if day == hints.at // clock.DAY and last.era == era:
                load.id, load.is_stored = last.id, last.is_stored
            self._loads[cluster, source.name] = hints.at // clock.DAY, load
        load.timezone = source.timezone or hints.zone.key
        return Poll(self._settings.cluster(cluster), hints, state, service.stopping, running), load

    def _read(self, source: Source, poll: Poll, loading: Loading) -> None:
        service, settings = self._service, poll.settings
        items = cast(Generator[Item], source.poll(poll))
        refusal: str | None = None
        skipping = False
        with closing(items):
            for item in items:
                if service.stopping.is_set():
                    raise Problem(Code.SOURCE_FAILED, "The service is stopping.")
                if isinstance(item, Heading):
                    # One stray file must not hold up the logs after it.
                    skipping = not cast(Scheduler, settings.scheduler).takes(item.scheduler)
                    if skipping:
                        refusal = refusal or (
                            f"{quoted(item.name, 300)} is {item.scheduler} output, and this is a {settings.scheduler} "
                            "cluster, so it was skipped. Narrow the cluster's logs setting."
                        )
                        continue
                    if (item.scheduler, item.format) != (loading.heading.scheduler, loading.heading.format):
                        loading.flush()
                    loading.heading = item
                elif isinstance(item, Checkpoint):
                    loading.flush()
                    batches.save_checkpoint(service.engine, loading.load, source.name, item.state)
                elif not skipping:
                    loading.add(item)
        if refusal:
            raise Problem(Code.WRONG_SCHEDULER, refusal)

    def _note(self, cluster: str, source: Source, error: str | None) -> None:
        if error:
            error = quoted(error, 1000)[1:-1]
            _log.warning("%s, %s: %s", cluster, source.name, error)
        with suppress(Problem):  # the store is away, which the next poll finds out again
            with self._service.engine.writing(cluster) as session:
                sources.note_poll(session, cluster, source.name, clock.now(), error)
                if not error:
                    zone = reporting_zone(session)
                    versions.raise_months(
                        session, cluster, vouched.read_on(session, cluster, source.name, clock.now(), zone), zone
                    )
            self._service.store_state.take()
