"""Ways in which an export can be right and still teach the wrong thing."""

from collections.abc import Iterator

from toolwalk.datasets.export.options import ExportOptions
from toolwalk.datasets.export.splitting import FLAGGED
from toolwalk.datasets.export.summary import Tally
from toolwalk.datasets.export.tokens.labeller import Labeller


def cautions(tally: Tally, options: ExportOptions, labeller: Labeller | None) -> Iterator[str]:
    summary = tally.summary
    reasoned, trained = summary.turns_with_reasoning, summary.trained_turns
    if 0 < reasoned < trained:
        yield (
            f"Reasoning is mixed: {reasoned:,} of {trained:,} trained turns have it. Empty think "
            "blocks teach a model to stop thinking. Use --reasoning drop, or add the reasoning."
        )
    if summary.format in FLAGGED and tally.early_reasoning:
        yield (
            f"Qwen2.5's template drops all reasoning, and Qwen3's before a user message, as in "
            f"{tally.early_reasoning:,} trained turns here. For such a model use --format tokens."
        )
    for code, count in summary.left_out.items():
        yield f"Turns left out ({code}): {count:,}. {summary.left_out_why[code]}"
    if options.validation and not summary.validation_rows:
        yield "No conversation fell into the validation split, so it was not written."
    if labeller:
        yield from _template_cautions(tally, labeller)


def _template_cautions(tally: Tally, labeller: Labeller) -> Iterator[str]:
    summary, dialect = tally.summary, labeller.dialect
    if not dialect.shows_calls:
        yield "The template renders no calls, so this teaches no tool use. Give a --chat-template."
    elif tally.trained_calls and not dialect.shows_tools:
        yield "The template renders no tools: the model will learn to call what it cannot see."
    if summary.format not in ("tokens", "trl", "dpo"):
        return
    if summary.turns_with_reasoning and not dialect.reasoning_field:
        yield (
            "The template has no field for reasoning, so it is trained as text between <think> "
            "tags. Use --reasoning drop for a model that should not think."
        )
    if (
        "<think>" in dialect.opening[False]
        and "</think>" not in dialect.opening[False]
        and summary.turns_with_reasoning < summary.trained_turns
    ):
        yield "The template always opens a think block: turns without reasoning train it empty."
    if not labeller.stop_is_one_token():
        yield "The template's stop is not one token of this tokenizer. Do they belong together?"
