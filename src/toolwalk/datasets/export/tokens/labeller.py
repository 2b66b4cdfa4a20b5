"""Each trained turn as the prompt that the model would get and the tokens that it should write.

Nothing is inferred from offsets in a whole rendering: templates rewrite earlier turns.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from toolwalk.datasets.export.tokens.dialect import dialect_of
from toolwalk.datasets.export.tokens.encoder import Encoder
from toolwalk.datasets.export.tokens.history import history_forms
from toolwalk.datasets.export.tokens.rows import TurnTokens
from toolwalk.datasets.export.tokens.survival import loss_in
from toolwalk.datasets.export.tokens.template import ChatTemplate, TemplateRefusal
from toolwalk.datasets.export.tokens.tokenizer_files import load_files
from toolwalk.records import Message, Reason, ToolCall, Trajectory, jsontext

_STAND_IN = {"role": "user", "content": "Go on."}
_PARALLEL = Reason("parallel_calls", "The template takes one call a turn.")
_NO_HISTORY = Reason("context_dropped", "The template does not render the calls before the turn.")
_NO_START = Reason("unclear_start", "The template does not show where the turn starts.")


class Labeller:
    def __init__(self, tokenizer: Any, template: Path | None, options: Mapping[str, Any]) -> None:
        self.files = files = load_files(tokenizer, template)
        self.encoder = Encoder(files)
        variables = {"bos_token": "", "eos_token": ""} | files.named_tokens | dict(options)
        self._template = ChatTemplate(files.template, files.template_name, variables)
        self.dialect = dialect_of(self._template, files.named_tokens.get("eos_token", ""))

    def stop_is_one_token(self) -> bool:
        """If not, the template was probably written for another tokenizer."""
        messages = (Message("user", "Hi"), Message("assistant", "Hello"))
        [tokens] = self.turns(Trajectory("", (), messages), [1]).values()
        last = "" if isinstance(tokens, Reason) else self.encoder.decode(tokens.ids[-1:])
        return any(token.text == last for token in self.files.added_tokens)

    def turns(
        self, trajectory: Trajectory, wanted: Iterable[int]
    ) -> dict[int, TurnTokens | Reason]:
        """The tokens of each wanted turn, or why the template cannot express it."""
        self.encoder.forget()
        messages = [self._as_text(message) for message in trajectory.messages]
        tools = self.encoder.as_text([tool.as_openai() for tool in trajectory.tools])
        forms, starts = history_forms(messages, self.dialect)
        found: dict[int, TurnTokens | Reason] = {}
        for index in wanted:
            try:
                found[index] = self._tokens(messages[index], forms[: starts[index]], tools)
            except TemplateRefusal as refusal:
                detail = " ".join(str(refusal).split())[:200]
                found[index] = Reason("template_error", f"The template raised: {detail}")
        return found

    def _as_text(self, message: Message) -> Message:
        def text(value: Any) -> Any:
            return self.encoder.as_text(value, reply=message.role == "assistant")

        def arguments(call: ToolCall) -> str:
            parses = call.arguments_parse()
            return jsontext.dumps(text(call.parse_arguments())) if parses else text(call.arguments)

        calls = tuple(ToolCall(c.id, text(c.name), arguments(c)) for c in message.tool_calls)
        return replace(
            message,
            content=text(message.content),
            reasoning=text(message.reasoning),
            tool_calls=calls,
        )

    def _tokens(self, turn: Message, history: list[Any], tools: list[Any]) -> TurnTokens | Reason:
        dialect, thinking = self.dialect, bool(turn.reasoning)
        if dialect.shows_calls and len(turn.tool_calls) > 1 and not dialect.parallel_calls:
            return _PARALLEL
        if not dialect.shows_calls and any("tool_calls" in form for form in history):
            return _NO_HISTORY
        prompt = self._template.render(history, tools, prompt=True, thinking=thinking)
        reply = self._reply(turn, history, tools, prompt)
        if reply is None:
            return _NO_START
        # Checked apart from the reasoning, which tends to name the same tools and values.
        if loss := loss_in(reply.replace(turn.reasoning.strip(), "", 1), turn):
            return loss
        reply = reply.rstrip().removesuffix(dialect.after_stop).rstrip()
        if not reply.endswith(stop := dialect.missing_stops[bool(turn.tool_calls)]):
            reply += stop
        context, whole = self.encoder.encode(prompt), self.encoder.encode(prompt + reply)
        if whole[: len(context)] != context:  # a token spans the boundary; at inference none can
            whole = context + self.encoder.encode(reply)
        return TurnTokens(prompt, reply, whole, len(context))

    def _reply(
        self, turn: Message, history: list[Any], tools: list[Any], prompt: str
    ) -> str | None:
        thinking = bool(turn.reasoning)
        reply = self._continuation(turn, history, tools, prompt, thinking)
        if reply is not None and _holds_reasoning(reply, turn):
            return reply
        # The template loses the reasoning, or renders the history otherwise once the turn is there.
        alone = self._template.render([_STAND_IN], tools, prompt=True, thinking=thinking)
        reply = self._continuation(turn, [_STAND_IN], tools, alone, thinking)
        before, after = self.dialect.reasoning_wrapper
        is_open = prompt.rstrip().endswith(before.strip())
        same_start = is_open == alone.rstrip().endswith(before.strip())
        if reply is not None and same_start and _holds_reasoning(reply, turn):
            return reply
        plain, header = (
            replace(turn, reasoning=""),
            alone.removesuffix(self.dialect.opening[thinking]),
        )
        if (reply := self._continuation(plain, [_STAND_IN], tools, header, thinking)) is None:
            return None
        if is_open:
            return turn.reasoning + after + reply.removeprefix(after.strip())
        return before + turn.reasoning + after + reply if thinking else reply

    def _continuation(
        self, turn: Message, history: list[Any], tools: list[Any], prompt: str, thinking: bool
    ) -> str | None:
        forms = [*history, self.dialect.written(turn)]
        whole = self._template.render(forms, tools, prompt=False, thinking=thinking)
        return whole[len(prompt) :] if whole.startswith(prompt) else None


def _holds_reasoning(reply: str, turn: Message) -> bool:
    """And holds it ahead of the calls, not as text after them."""
    reasoning = turn.reasoning.strip()
    rest = reply.partition(reasoning)[2] if reasoning else reply
    is_there = not reasoning or reply.count(reasoning) > turn.content.count(reasoning)
    return is_there and (not reasoning or all(call.name in rest for call in turn.tool_calls))
