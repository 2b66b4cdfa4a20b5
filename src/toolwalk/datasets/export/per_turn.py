"""Formats with a row per trained turn, for trainers that have no flag. The turn comes last."""

from dataclasses import replace

from toolwalk.datasets.export.flagged import Row, call_object, tool_list, with_thought
from toolwalk.records import Message, Trajectory, jsontext

# LLaMA-Factory joins the results of parallel calls in this way itself.
_BETWEEN_RESULTS = "\n</tool_response>\n<tool_response>\n"


def trl_row(trajectory: Trajectory, index: int) -> Row:
    *prompt, turn = (
        message.as_openai(parsable=True) for message in trajectory.messages[: index + 1]
    )
    return {
        "prompt": prompt,
        "completion": [turn],
        "tools": jsontext.dumps(tool_list(trajectory)),
        "chat_template_kwargs": {"enable_thinking": "reasoning_content" in turn},
    }


def toolmind_row(trajectory: Trajectory, index: int) -> Row:
    *history, turn = trajectory.messages[: index + 1]
    conversation = []
    for message in (*history, replace(turn, content=with_thought(turn))):
        form: Row = {"role": message.role, "content": message.content}
        if calls := message.as_openai(parsable=True).get("tool_calls"):
            form["tool_calls"] = [{"function": call["function"]} for call in calls]
        conversation.append(form)
    return {"conversations": conversation, "tools": tool_list(trajectory)}


def llamafactory_row(trajectory: Trajectory, index: int) -> Row:
    messages = trajectory.messages[: index + 1]
    rules = "\n\n".join(message.content for message in messages if message.role == "system")
    conversation: list[Row] = []
    for position, message in enumerate(messages):
        if message.role == "system":
            continue
        speaker, value = _sharegpt(message if position == index else replace(message, reasoning=""))
        expects_assistant = len(conversation) % 2 == 1
        if expects_assistant and message.role != "assistant":
            last = conversation[-1]
            both_results = last["from"] == speaker == "observation"
            last["value"] += (_BETWEEN_RESULTS if both_results else "\n\n") + value
            continue
        if message.role == "assistant" and not expects_assistant:  # the sides must alternate
            conversation.append({"from": "human", "value": ""})
        conversation.append({"from": speaker, "value": value})
    if rules:
        conversation.insert(0, {"from": "system", "value": rules})
    tools = [tool["function"] for tool in tool_list(trajectory)]
    return {"conversations": conversation, "tools": jsontext.dumps(tools) if tools else ""}


def _sharegpt(message: Message) -> tuple[str, str]:
    if message.role != "assistant":
        return "observation" if message.role == "tool" else "human", message.content
    if not message.tool_calls:
        return "gpt", with_thought(message)
    calls = [call_object(call) for call in message.tool_calls]
    # The loader looks for tags before it parses the JSON, so none may be spelled out in that.
    written = jsontext.dumps(calls if len(calls) > 1 else calls[0]).replace("<", "\\u003c")
    before = with_thought(message)
    if not message.content and "</think>" not in message.reasoning and "tool_call>" not in before:
        return "function_call", before + written
    before = before.replace("tool_call>", "tool_call >")
    return "function_call", f"{before}\n<tool_call>{written}</tool_call>"


def dpo_row(mended: Trajectory, masked: Message) -> Row:
    """`mended` ends with the answer that passed."""
    row = trl_row(mended, len(mended.messages) - 1)
    return {
        "prompt": row.pop("prompt"),
        "chosen": row.pop("completion"),
        "rejected": [masked.as_openai(parsable=True)],
        **row,
    }
