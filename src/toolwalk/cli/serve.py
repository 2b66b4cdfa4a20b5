"""`toolwalk serve`."""

from contextlib import suppress
from typing import Annotated, Any

import typer

from toolwalk.cli import options
from toolwalk.cli.model_flags import Flags, setup_from, with_model_flags
from toolwalk.cli.terminal import note


@with_model_flags
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="P")] = 8080,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any other needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(envvar="TOOLWALK_TOKEN", help="Clients send it as toolbench_key.")
    ] = None,
    tools: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="Their tools/ folder, or any catalog."),
    ] = None,
    cache: options.Cache = None,
    real: options.Real = False,
    real_read: options.RealRead = None,
    real_write: options.RealWrite = None,
    api_url: options.ApiUrl = None,
    api_header: options.ApiHeaders = None,
    *,
    flags: Flags,
) -> None:
    """Answer tool calls at StableToolBench's POST /virtual."""
    import asyncio

    from toolwalk.environments.settings import RealSettings
    from toolwalk.server import serving

    chosen: dict[str, Any] = {
        "real": real,
        "real_read": real_read,
        "real_write": real_write,
        "cache": cache,
    }
    settings = options.settings_from(**flags, **chosen, api_url=api_url, api_headers=api_header)
    setup = setup_from(settings, ("tool",))
    reality = RealSettings(**{k: v for k, v in settings.items() if k in RealSettings.model_fields})

    def announce(bound: int) -> None:
        note(f"Listening on http://{f'[{host}]' if ':' in host else host}:{bound}/virtual")
        if "tool" not in setup.models:
            note("No --model is named, so a call that is not cached gets an error.")
        if not reality.cache:
            note("No --cache is named, so replies are forgotten when this stops.")

    with suppress(KeyboardInterrupt):
        asyncio.run(
            serving.serve(
                tools or (), reality, setup, address=(host, port), token=token, on_ready=announce
            )
        )
