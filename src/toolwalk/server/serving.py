"""Runs the virtual API until it is stopped."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import count

from aiohttp import web

from toolwalk.environments.cache import ResponseCache
from toolwalk.environments.environment import Environment
from toolwalk.environments.real_tools import RealTools
from toolwalk.environments.settings import RealSettings
from toolwalk.orchestration.batch import Setup
from toolwalk.orchestration.session import session_in
from toolwalk.orchestration.virtual_api import VirtualApi
from toolwalk.records import InputError, RunError
from toolwalk.server.app import application, is_loopback
from toolwalk.server.directory import Directory
from toolwalk.store.journal import JournalledModel


async def serve(
    sources: Sequence[str],
    real: RealSettings,
    setup: Setup,
    *,
    address: tuple[str, int],
    token: str | None,
    on_ready: Callable[[int], None],
) -> None:
    if not token and not is_loopback(address[0]):
        raise InputError(f"To listen on '{address[0]}', set a token (--token or TOOLWALK_TOKEN)")
    if not sources and real.cache and (real.cache / "tools").is_dir():
        sources = [str(real.cache / "tools")]
    if real.real and not sources:
        raise InputError("--real runs the tools that are marked read-only. Name them (--tools).")
    directory = Directory(sources)
    cast = setup.cast_of(["tool"]) if "tool" in setup.models else None
    async with session_in(None, cast, setup.limits) as session:
        environment = Environment(RealTools(directory.catalog, real), ResponseCache(real.cache))
        session.stack.push_async_callback(environment.close)
        numbers = count()

        def simulator() -> JournalledModel:
            assert cast
            return cast.journalled("tool", session.ledger, next(numbers), setup.seed)

        api = VirtualApi(environment, simulator if cast else None)
        app = application(api, directory, environment.cache, token)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        session.stack.push_async_callback(runner.cleanup)
        try:
            await web.TCPSite(runner, *address, backlog=1024).start()
        except OSError as error:
            raise RunError(f"Cannot listen on port {address[1]}: {error.strerror}") from None
        on_ready(runner.addresses[0][1])
        await asyncio.Event().wait()
