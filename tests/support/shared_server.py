"""One uvicorn for all the tests of a process, set up as the product's is. It serves each test's application in turn."""

import asyncio
import atexit
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import uvicorn
from uvicorn.lifespan.on import LifespanOn

from corehours.api import server
from corehours.api.app import application
from corehours.service.collection import Collector
from support.stand_ins import eventually

_idle = []


@contextmanager
def served(service):
    """Gives the URL. A second server is started only for a test that has two services at once."""
    shared = _idle.pop() if _idle else _SharedServer()
    shared.run(shared.attach(application(service, Collector(service), False)))
    try:
        yield shared.url
    finally:
        service.stopping.set()
        shared.run(shared.detach())
        # Not reached if it could not be cleared, so that no later test gets it.
        _idle.append(shared)


class _SharedServer:
    def __init__(self):
        listener = server.listen("127.0.0.1", 0)
        self.url = server.url_of(listener)
        self._lifespan = None
        configuration = server._configuration(self._make_app, workers=1, interface="asgi3")
        configuration.lifespan = "off"  # each application gets its own
        self._server = uvicorn.Server(configuration)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="server", daemon=True)
        self._thread.start()
        atexit.register(self._stop)
        eventually(lambda: self._server.started)

    def run(self, work):
        asyncio.run_coroutine_threadsafe(work, self._loop).result(timeout=60)

    async def attach(self, app):
        self._threads = ThreadPoolExecutor()
        self._loop.set_default_executor(self._threads)
        lifespan = LifespanOn(uvicorn.Config(app, lifespan="on", ws="none", proxy_headers=False, log_config=None))
        await lifespan.startup()
        assert not lifespan.should_exit, "the application did not start"
        self._lifespan = lifespan

    async def detach(self):
        """Leaves no connection, task or thread of the application's behind."""
        lifespan, self._lifespan = self._lifespan, None
        state = self._server.server_state
        for connection in list(state.connections):
            connection.transport.abort()
        if state.tasks:
            await asyncio.wait(state.tasks)
        await lifespan.shutdown()
        left = asyncio.all_tasks() - {self._main_task, asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)
        self._threads.shutdown()
        assert not lifespan.shutdown_failed, "the application did not stop cleanly"

    def _make_app(self):
        self._loop, self._main_task = asyncio.get_running_loop(), asyncio.current_task()
        return self._pass_on

    async def _pass_on(self, scope, receive, send):
        scope["state"] = self._lifespan.state.copy()
        await self._lifespan.config.loaded_app(scope, receive, send)

    def _stop(self):
        self._server.should_exit = True
        self._thread.join()
