"""Options that several commands share, and the settings file."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toolwalk.records import InputError, jsontext

if TYPE_CHECKING:
    from toolwalk.catalog import Catalog

Sources = Annotated[
    list[str] | None,
    typer.Argument(help="Files, folders or mcp: servers. [default: the starter catalog]"),
]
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
    list[str] | None,
    typer.Option(
        metavar="URL",
        help="An OpenAI-compatible endpoint; several share the load. [default: $OPENAI_BASE_URL]",
    ),
]
Price = Annotated[
    str | None, typer.Option(metavar="IN,OUT[,CACHED]", help="The model's, for a million tokens.")
]
Timeout = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="For one request. [default: 600]")
]
MaxCost = Annotated[float | None, typer.Option(metavar="SUM", help="For the run, across resumes.")]
MaxTokens = Annotated[int | None, typer.Option(metavar="N", help="For the run, across resumes.")]
MinAcceptance = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Stop if less is of use. [default: 0.05]")
]
Pilot = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Do only N, and project the cost and time.")
]
Ray = Annotated[
    str | None,
    typer.Option(metavar="[ADDRESS]", help="Run on Ray: a local one, or at this address."),
]
Together = Annotated[
    bool, typer.Option("--judge-turns-together", help="Judge a conversation's turns in one call.")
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
Preset = Annotated[
    str | None, typer.Option(metavar="toolmind", help="The paper's plain method, to compare with.")
]
Repair = Annotated[
    bool, typer.Option("--repair", help="Answer masked turns again, for the dpo format.")
]
MaxSimilarity = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Reject near-duplicates; 1 keeps them.")
]
Exclude = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="Reject what overlaps this benchmark.")
]
Real = Annotated[bool, typer.Option("--real", help="Really run the tools marked read-only.")]
RealRead = Annotated[
    list[str] | None, typer.Option(metavar="TOOL", help="Really run this tool, which only reads.")
]
RealWrite = Annotated[
    list[str] | None, typer.Option(metavar="TOOL", help="Really run this tool, which writes.")
]
ApiUrl = Annotated[str | None, typer.Option(metavar="URL", help="Where the real HTTP API is.")]
ApiHeaders = Annotated[
    list[str] | None, typer.Option(metavar="'NAME: VALUE'", help="Sent to the API; never stored.")
]
Cache = Annotated[Path | None, typer.Option(metavar="DIR", help="A cache of tools' results.")]
Seed = Annotated[
    int | None, typer.Option(metavar="N", help="Decides every random choice. [default: 0]")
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

_PATHS = {"prompts", "policy", "seeds", "cache", "exclude"}
_MODEL_FLAGS = ("price", "timeout")
_RAY_ADDRESS = re.compile(r"auto|local|ray://.+|[\w.-]+:\d+")
_PYTHON_ONLY = ("catalog", "user", "assistant", "tool", "checks")


def catalog_from(sources: list[str] | None, strict: bool) -> "Catalog":
    from toolwalk.catalog import Catalog

    return Catalog.load(*sources, strict=strict) if sources else Catalog.starter()


def limits_from(settings: dict[str, Any]) -> dict[str, Any]:
    """Takes them out of `settings`."""
    from toolwalk.orchestration.limits import Limits

    return {name: settings.pop(name) for name in Limits.model_fields if name in settings}


def with_ray_address(words: list[str]) -> list[str]:
    """The parser has no options with an optional value, so a bare `--ray` is given one."""
    return [
        "--ray=local" if word == "--ray" and not _RAY_ADDRESS.fullmatch(following) else word
        for word, following in zip(words, [*words[1:], ""], strict=False)
    ]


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
    """The file's settings under the flags that were given, with models ready to use.

    A switch that is off was not given.
    """
    from toolwalk.files.documents import read_mapping

    settings = {str(k): v for k, v in read_mapping(config).items()} if config else {}
    for name in _PATHS & settings.keys():
        settings[name] = _beside(config, settings[name])
    for name in _PYTHON_ONLY:
        if name in settings:
            raise InputError(
                f"{config}: there is no setting '{name}'. A role's model goes under 'models'."
            )
    if isinstance(seed := settings.get("seed", 0), str) and re.fullmatch(r"-?[0-9]{1,18}", seed):
        settings["seed"] = int(seed)
    elif not isinstance(seed, int):
        raise InputError(f"{config}: Setting 'seed': give a whole number")
    given = {
        name: value for name, value in flags.items() if value is not None and value is not False
    }
    of_model = {name: given.pop(name) for name in _MODEL_FLAGS if name in given}
    if isinstance(settings.get("model"), dict):  # a flag replaces one field, not the whole table
        of_model |= {"name": given.pop("model")} if "model" in given else {}
        of_model |= {"base_url": given["base_url"]} if "base_url" in given else {}
    settings |= given
    if of_model and "model" not in settings:
        raise InputError(f"--{min(of_model)} needs a --model")
    if of_model:
        named = settings["model"]
        settings["model"] = (named if isinstance(named, dict) else {"name": named}) | of_model
    try:
        return _with_models(settings)
    except InputError as error:
        raise InputError(f"{config}: {error}" if config else str(error)) from None


def _beside(config: Path | None, value: Any) -> Any:
    if isinstance(value, list):
        return [_beside(config, item) for item in value]
    return config.parent / Path(value).expanduser() if config and isinstance(value, str) else value


def _with_models(settings: dict[str, Any]) -> dict[str, Any]:
    from toolwalk.models.settings import Model

    def model(written: Any) -> Model:
        if isinstance(written, dict):
            return Model(**{str(key): value for key, value in written.items()})
        return Model(written)

    if not isinstance(settings.get("models", {}), dict):
        raise InputError("Setting 'models' should give a model for each role that it names")
    made: dict[str, Any] = {n: model(settings[n]) for n in ("model", "embedder") if n in settings}
    if "models" in settings:
        made["models"] = {role: model(written) for role, written in settings["models"].items()}
    return settings | made
