"""corehours serve."""

import logging
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..model.errors import Code, Problem
from ..model.time import clock
from . import configuration
from .folder import Address, Folder

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from ..service.service import Service
    from ..service.settings_watcher import SettingsFile


@click.command(epilog="\b\nExamples:\n  corehours serve --demo\n  corehours serve --host 0.0.0.0 --tls-cert site.pem")
@click.option("--host", help="The address to listen on. Default: 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), help="The port to listen on. Default: 8642.")
@click.option("--workers", type=click.IntRange(1, 256), help="Processes to run. Several need PostgreSQL. Default: 1.")
@click.option("--root-path", help="The path under which a proxy serves it, like /corehours.")
@click.option("--tls-cert", help="A certificate, as PEM, to serve HTTPS.")
@click.option("--tls-key", help="Its private key. Default: in the certificate's file.")
@click.option("--demo", is_flag=True, help="Serve a synthetic site, from a store of its own, to anyone.")
def serve(demo: bool, **flags: object) -> None:
    """Answer over HTTP, and poll the configured clusters, until stopped."""
    # Imported here, as they take most of a second and other commands do without them.
    from ..api import server
    from ..api.admin.metrics import SHARED_COUNTS
    from ..service import zone
    from ..service.service import Service

    # uvicorn raises the signal again once it has stopped, which by default would skip our own clean-up.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda _signal, _frame: sys.exit(0))
    settings = configuration.load(**flags)
    with ExitStack() as stack:
        if demo:
            from ..demo.settings import demo_settings

            path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="corehours-demo-")))
            settings = demo_settings(settings, path)
        else:
            path = configuration.data_folder(settings)
        if settings.workers > 1 and not settings.database_url:
            raise Problem(Code.INVALID_SETTINGS, "DuckDB admits one process. For several workers, set database_url.")
        server.check_certificate(settings)
        folder = Folder(path, settings)
        if (other := stack.enter_context(folder.claim())) and not settings.database_url:
            raise Problem(
                Code.UNAVAILABLE, f"A server already runs on {path}, at {other.url}. Use that one, or stop it."
            )
        listener = stack.enter_context(server.listen(settings.host, settings.port))
        service = stack.enter_context(closing(Service(settings, path, synthetic=demo, file=None if demo else _file())))
        live = service.settings_watcher.live_settings()
        if live.people_fault and live.people is None:
            raise Problem(Code.INVALID_SETTINGS, live.people_fault)
        if live.people_fault:
            logging.getLogger(__name__).warning("%s What was read before stays in force.", live.people_fault)
        zone.follow_setting(service, is_server=True)
        if demo:
            _load_demo(service)
        url = server.url_of(listener, tls=settings.tls_cert is not None)
        stack.enter_context(folder.announce(Address(url, service.local_token)))
        _welcome(service, url)
        if settings.workers == 1:
            return server.run(partial(_application, service, ExitStack()), settings, listener)
        service.close()
        os.environ[SHARED_COUNTS] = stack.enter_context(tempfile.TemporaryDirectory(prefix="corehours-metrics-"))
        return server.run(partial(_worker, flags, path, service.local_token), settings, listener)


def _file() -> "SettingsFile":
    from ..service.settings_watcher import SettingsFile

    return SettingsFile(configuration.file_path(), configuration.load)


def _application(service: "Service", closed_after: ExitStack) -> "ASGIApp":
    from ..api.app import application
    from ..service.collection import Collector
    from ..service.notices import Notifier

    # A quick question waits this long after each statement, for each thread that is busy with a slow one.
    sys.setswitchinterval(0.0005)
    closed_after.enter_context((collector := Collector(service)).running())
    closed_after.enter_context((notifier := Notifier(service)).running())
    return application(service, collector, service.settings.request_log, closed_after, notifier)


def _worker(flags: dict[str, object], folder: Path, local_token: str) -> "ASGIApp":
    from ..service.service import Service

    start_logging()
    stack = ExitStack()
    try:
        service = stack.enter_context(
            closing(Service(configuration.load(**flags), folder, local_token=local_token, file=_file()))
        )
        return _application(service, stack)
    except Problem as problem:  # it is started again, by when the database may be back
        sys.exit(f"Error: {problem.message}")


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("corehours").setLevel(logging.INFO)


def _load_demo(service: "Service") -> None:
    from ..demo.invoicing import close_months
    from ..demo.samples import load_samples
    from ..demo.site import files
    from ..service.imports import Options, import_file

    click.echo("Making up a site's history since the start of last quarter, and loading it ...", err=True)
    now = clock.now()
    for file in files(now):
        options = Options(file=file.name, at=str(file.at // 1000))
        import_file(service, None, file.cluster, options, iter([file.content]))
    load_samples(service, now)
    close_months(service, now)


def _welcome(service: "Service", url: str) -> None:
    from ..store.tables import tokens

    question = f"'{url}/v1/usage?groupBy=cluster'"
    if service.synthetic:
        click.echo(f"The corehours demo is at {url}. Its data is synthetic, and is removed when it stops.")
        click.echo("Open that address in a browser, or try:")
        click.echo(f"  curl {question}")
        click.echo(f"  COREHOURS_URL={url} corehours usage --period last-30d --group-by cluster,user --top 10")
    elif service.settings.anonymous == "read":
        click.echo(f"corehours is at {url}, and anyone who can reach it may read. Try:\n  curl {question}")
    else:
        with service.engine.reading_no_runs() as session:
            is_new, secret = not tokens.has_had_any(session), None
        if is_new:
            with service.managing_tokens() as session:
                secret = tokens.create_first(session)
        click.echo(f"corehours is at {url}.")
        if secret:
            click.echo('This reader\'s token, named "first-start", is shown only once. It opens the page too. Try:')
            click.echo(f"  curl -H 'Authorization: Bearer {secret}' {question}")
        else:
            click.echo("Requests need a token. Make one with `corehours token create --name NAME`.")
