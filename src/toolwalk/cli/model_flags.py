"""The flags of every command that uses a model, declared once."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from toolwalk.cli import options
from toolwalk.records import InputError

if TYPE_CHECKING:
    from toolwalk.orchestration.batch import Setup

Flags = dict[str, Any]

_FLAGS = {
    "model": options.ModelName,
    "base_url": options.BaseUrl,
    "config": options.Config,
    "seed": options.Seed,
    "concurrency": options.Concurrency,
    "price": options.Price,
    "max_cost": options.MaxCost,
    "max_tokens": options.MaxTokens,
    "timeout": options.Timeout,
    "prompts": options.PromptFolder,
}


def with_model_flags(command: Callable[..., None]) -> Callable[..., None]:
    """They stand in its help where its parameter `flags` does, and reach it as that one dict."""

    @wraps(command)
    def run(**given: Any) -> None:
        flags = {name: given.pop(name) for name in _FLAGS}
        command(flags=flags, **given)

    named = inspect.Parameter.KEYWORD_ONLY
    shared = [inspect.Parameter(n, named, default=None, annotation=a) for n, a in _FLAGS.items()]
    parameters = [
        each
        for own in inspect.signature(command).parameters.values()
        for each in (shared if own.name == "flags" else [own.replace(kind=named)])
    ]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    return run


def refuse_unknown(settings: dict[str, Any]) -> None:
    """One file can serve every command, so a setting of any of them is fine."""
    from toolwalk.orchestration.limits import Limits

    others = {"model", "models", "base_url", "embedder", "n", "rules_only", "add_reasoning"}
    if unknown := settings.keys() - {*others, *Limits.model_fields, "seed", "prompts"}:
        from toolwalk.orchestration.settings import Settings

        if unknown := unknown - Settings.model_fields.keys():
            raise InputError(f"There is no setting '{min(unknown)}'")


def setup_from(settings: dict[str, Any], roles: tuple[str, ...], **more: Any) -> "Setup":
    """`--model` plays each of `roles` that has no model of its own."""
    from toolwalk.orchestration.batch import Setup
    from toolwalk.orchestration.limits import Limits

    refuse_unknown(settings)
    models = dict.fromkeys(roles, settings["model"]) if "model" in settings else {}
    caps = {n: settings[n] for n in ("concurrency", "max_cost", "max_tokens") if n in settings}
    given = {n: settings[n] for n in ("base_url", "embedder", "prompts", "seed") if n in settings}
    return Setup(models=models | settings.get("models", {}), limits=Limits(**caps), **given, **more)
