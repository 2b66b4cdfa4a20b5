"""Options that several commands share, and the settings file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from toolwalk.records import InputError, jsontext

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Strict = Annotated[
    bool, typer.Option("--strict", help="Stop at a broken tool or row instead of setting it aside.")
]
ModelName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="A model at the base URL, or local[:REPOSITORY or FILE] to embed one."
    ),
]
BaseUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="An OpenAI-compatible endpoint. [default: $OPENAI_BASE_URL]"),
]
EmbedderName = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="An embedding model at the base URL. [default: local]"),
]
Concurrency = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Conversations in progress at once.")
]
Config = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Settings in TOML, YAML or JSON. Flags override them."),
]
PromptFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Prompts that replace the packaged ones.")
]
TopK = Annotated[int | None, typer.Option(min=1, metavar="K", help="Edges kept for each tool.")]
NoValidate = Annotated[
    bool, typer.Option("--no-validate", help="Take edges without asking a model about them.")
]
OwnChecks = Annotated[
    list[str] | None, typer.Option(metavar="FILE.py:NAME", help="A check of your own.")
]
SkipChecks = Annotated[
    list[str] | None, typer.Option(metavar="CODE", help="A check to switch off.")
]
Tokenizer = Annotated[
    str | None, typer.Option(metavar="NAME", help="A Hugging Face repository or a folder.")
]
ChatTemplate = Annotated[
    Path | None, typer.Option(metavar="FILE", help="In place of the tokenizer's own template.")
]
TemplateOptions = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="A template variable, such as reasoning_effort=low."),
]
Reasoning = Annotated[str, typer.Option(metavar="keep|drop", help="The assistant's reasoning.")]

_PYTHON_ONLY = ("catalog", "user", "assistant", "tool", "checks")


def synthesis_settings() -> set[str]:
    """One file can serve every command, so the others pass over these."""
    from toolwalk.orchestration.settings import Settings

    return {*Settings.model_fields, "embedder", "n", "concurrency", "max_attempts"}


def named_values(pairs: list[str] | None) -> dict[str, Any]:
    """A value is JSON if it reads as JSON, and text if not."""
    values = {}
    for pair in pairs or ():
        name, separator, text = pair.partition("=")
        if not separator:
            raise InputError(f"Expected NAME=VALUE, and got '{pair}'")
        try:
            values[name] = jsontext.loads(text)
        except ValueError:
            values[name] = text
    return values


def settings_from(config: Path | None, **flags: Any) -> dict[str, Any]:
    """The file's settings under the flags that were given, with models ready to use."""
    from toolwalk.files.documents import read_mapping

    settings = {str(k): v for k, v in read_mapping(config).items()} if config else {}
    if config and isinstance(settings.get("prompts"), str):
        settings["prompts"] = config.parent / Path(settings["prompts"]).expanduser()
    for name in _PYTHON_ONLY:
        if name in settings:
            raise InputError(
                f"{config}: there is no setting '{name}'. A role's model goes under 'models'."
            )
    if isinstance(settings.get("model"), dict):  # a flag replaces one field, not the whole table
        given = {"name": flags.pop("model", None), "base_url": flags.get("base_url")}
        settings["model"] |= {key: value for key, value in given.items() if value}
    settings |= {name: value for name, value in flags.items() if value is not None}
    try:
        return _with_models(settings)
    except InputError as error:
        raise InputError(f"{config}: {error}" if config else str(error)) from None


def _with_models(settings: dict[str, Any]) -> dict[str, Any]:
    from toolwalk.models.settings import Model

    def model(written: Any) -> Model:
        if isinstance(written, dict):
            return Model(**{str(key): value for key, value in written.items()})
        return Model(written)

    if not isinstance(settings.get("models", {}), dict):
        raise InputError("Setting 'models' should give a model for each role that it names")
    if not isinstance(settings.get("base_url", ""), str):
        raise InputError("Setting 'base_url' should be text")
    made: dict[str, Any] = {n: model(settings[n]) for n in ("model", "embedder") if n in settings}
    if "models" in settings:
        made["models"] = {role: model(written) for role, written in settings["models"].items()}
    return settings | made
