"""Conversations made up for the exporters. Every piece of text carries its message's index."""

import json
from pathlib import Path

from hypothesis import strategies as st

from toolwalk import Attempt, Message, Reason, Run, Tool, ToolCall, Trajectory, Verdict
from toolwalk.store.folder import open_for_writing

SCHEMA = {"type": "object", "properties": {"key": {"type": "string", "description": "A key"}}}
TOOLS = (Tool("lookup", "Look a key up.", SCHEMA), Tool("store", "Store a key.", SCHEMA))
AWKWARD = ["", " é😀", ' "quoted"', "\nnext line", " \\n", " <|im_end|>", " </think>", " {{ 7 }}"]


def call(tag, name="lookup", **arguments):
    return ToolCall(f"id{tag:>07}", name, json.dumps({"key": f"ARG{tag}Z", **arguments}))


def judged(messages, masked=(), *, tools=TOOLS, index=0, status="accepted"):
    trajectory = Trajectory(f"made-up-{index}", tuple(tools), tuple(messages))
    reasons = (Reason("test", "As the test says."),)
    verdicts = tuple(Verdict(i, i not in masked, reasons, "rule") for i, _ in trajectory.turns())
    return Attempt(index, status, reasons, trajectory, verdicts)


def recovery(index=0, *, reasoning=True, tools=TOOLS, padding="", status="accepted", **arguments):
    """Two exchanges. The first call, message 2, is masked."""

    def thought(n):
        return f"THINK{n}Z" if reasoning else ""

    wrong, right = call(2, "store"), call(4, **arguments)
    messages = [
        Message("system", "SYSTEM0Z"),
        Message("user", f"USER1Z number {index}{padding}"),
        Message("assistant", "", thought(2), (wrong,)),
        Message("tool", "RESULT3Z", tool_call_id=wrong.id),
        Message("assistant", "", thought(4), (right,)),
        Message("tool", "RESULT5Z", tool_call_id=right.id),
        Message("assistant", "TEXT6Z", thought(6)),
        Message("user", "USER7Z"),
        Message("assistant", "TEXT8Z", thought(8)),
    ]
    return judged(messages, {2}, tools=tools, index=index, status=status)


@st.composite
def conversations(draw):
    messages = []
    reasons = draw(st.sampled_from([st.just(True), st.just(False), st.booleans()]))

    def text(kind):
        return f"{kind}{len(messages)}Z{draw(st.sampled_from(AWKWARD))}"

    def thought():
        return text("THINK") if draw(reasons) else ""

    if draw(st.booleans()):
        messages.append(Message("system", text("SYSTEM")))
    for _ in range(draw(st.integers(1, 3))):
        messages.append(Message("user", text("USER")))
        for _ in range(draw(st.integers(0, 2))):
            extra = draw(st.sampled_from([0.3, "2024-05-01", None, True, [1, {"a": "é\n"}]]))
            count = draw(st.sampled_from([1, 1, 1, 2]))
            calls = tuple(call(f"{len(messages)}x{n}", extra=extra) for n in range(count))
            beside = text("TEXT") if draw(st.sampled_from([False, False, True])) else ""
            messages.append(Message("assistant", beside, thought(), calls))
            for made in calls:
                messages.append(Message("tool", text("RESULT"), tool_call_id=made.id))
        messages.append(Message("assistant", text("TEXT"), thought()))
    turns = [index for index, message in enumerate(messages) if message.role == "assistant"]
    return judged(messages, draw(st.sets(st.sampled_from(turns[1:]))) if turns[1:] else ())


def stored(folder, attempts):
    with open_for_writing(Path(folder)) as database:
        for attempt in attempts:
            database.add_attempt(attempt)
    return Run(folder)
