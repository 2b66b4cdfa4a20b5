"""One conversation, laid out for reading."""

from collections.abc import Callable, Iterable
from itertools import groupby

from rich.console import Console
from rich.table import Table
from rich.text import Text

from toolwalk.cli.terminal import counted, harmless, note, print_json, say
from toolwalk.datasets.export.splitting import Split
from toolwalk.records import Attempt, Message, Verdict

_LONGEST_LINE = 300
_ROLE_STYLES = {"system": "dim", "user": "bold cyan", "assistant": "bold green", "tool": "yellow"}


def _text(content: object, style: str = "") -> Text:
    return Text(harmless(content), style)


def print_attempt(attempt: Attempt) -> None:
    console = Console(highlight=False)
    trajectory = attempt.trajectory
    console.print(
        _text(f"Conversation {attempt.index} ({trajectory.id}): {attempt.status}", "bold")
    )
    for reason in attempt.reasons:
        console.print(_text(f"  {reason}"))
    if trajectory.scenario:
        console.print(_text(f"Goal ({trajectory.scenario.kind}): {trajectory.scenario.goal}"))
    console.print(_text(f"Tools: {', '.join(tool.name for tool in trajectory.tools)}\n"))
    verdicts = {verdict.message: verdict for verdict in attempt.verdicts}
    table = Table.grid(padding=(0, 1))
    table.add_column(justify="right", style="dim")
    table.add_column()
    table.add_column(overflow="fold")
    for index, message in enumerate(trajectory.messages):
        lines = _lines(message)
        if verdict := verdicts.get(index):
            lines.append(_ruling(verdict, attempt.status == "accepted"))
            if verdict.repair:
                lines += [Text("[repair]", "green"), *_lines(verdict.repair)]
        if message.source not in (None, "simulated"):
            lines.append(Text(f"[{message.source}]", "dim"))
        role = Text(message.role, _ROLE_STYLES[message.role])
        table.add_row(str(index), role, Text("\n").join(lines))
    console.print(table)


def print_masked(attempts: Iterable[Attempt], as_json: bool) -> None:
    count = 0
    for attempt in attempts:
        for verdict in (verdict for verdict in attempt.verdicts if not verdict.train):
            count += 1
            place = {
                "index": attempt.index,
                "id": attempt.trajectory.id,
                "message": verdict.message,
            }
            if as_json:
                print_json(place | {"reasons": list(map(str, verdict.reasons)), "by": verdict.by})
                continue
            turn = attempt.trajectory.messages[verdict.message]
            said = [turn.content, *(f"{call.name}({call.arguments})" for call in turn.tool_calls)]
            say("Conversation {index} ({id}), message {message}".format(**place))
            for line in (" ".join(said), *map(str, verdict.reasons)):
                line = " ".join(line.split())
                say(f"  {line[:_LONGEST_LINE]}{'...' * (len(line) > _LONGEST_LINE)}")
    note(counted(count, "masked turn"))


def print_tokens(attempt: Attempt, made: Split, decode: Callable[[list[int]], str]) -> None:
    """Brackets mark the trained tokens too, for where there is no colour."""
    console = Console(highlight=False, soft_wrap=True)
    if attempt.status != "accepted":
        console.print(f"Conversation {attempt.index} is {attempt.status}: none of it is trained.")
    for number, row in enumerate(made.rows, 1):
        counts = f"{row.tokens:,} tokens, {row.trained_tokens:,} trained, between ⟦ and ⟧"
        console.print(_text(f"Row {number} of {len(made.rows)}: {counts}", "bold"))
        labelled = zip(row.data["input_ids"], row.data["labels"], strict=True)
        text = Text()
        for trained, pairs in groupby(labelled, lambda pair: pair[1] >= 0):
            piece = harmless(decode([token for token, _ in pairs]))
            text.append(f"⟦{piece}⟧" if trained else piece, "black on green" if trained else "dim")
        console.print(text, end="\n\n")
    for index, reason in sorted(made.left_out.items()):
        console.print(_text(f"Message {index} is left out. {reason}", "bold red"))


def _lines(message: Message) -> list[Text]:
    lines = [_text(f"thinks: {message.reasoning}", "dim italic")] if message.reasoning else []
    if message.content:
        lines.append(_text(message.content))
    return lines + [_text(f"{c.name}({c.arguments})", "magenta") for c in message.tool_calls]


def _ruling(verdict: Verdict, accepted: bool) -> Text:
    if verdict.train:
        return Text("[trained]" if accepted else "[passed]", "green")
    return _text(f"[masked] {'; '.join(map(str, verdict.reasons))}", "bold red")
