"""The columns of each format. Inferring them would go by whichever rows come first."""

from typing import Any

import pyarrow as pa

_TEXT, _FLAG, _NUMBER = pa.string(), pa.bool_(), pa.int64()


def _list_of(**fields: Any) -> Any:
    return pa.list_(pa.struct(fields))


def _messages(**flag: Any) -> Any:
    return _list_of(
        role=_TEXT,
        content=_TEXT,
        reasoning_content=_TEXT,
        tool_calls=_list_of(id=_TEXT, type=_TEXT, function=_FUNCTION),
        tool_call_id=_TEXT,
        **flag,
    )


_FUNCTION = pa.struct({"name": _TEXT, "arguments": _TEXT})
_COLUMNS = {
    "messages": {"messages": _messages(weight=_NUMBER), "tools": _TEXT},
    "axolotl": {"messages": _messages(train=_FLAG), "tools": _TEXT},
    "swift": {"messages": _list_of(role=_TEXT, content=_TEXT, loss=_FLAG), "tools": _TEXT},
    "toolmind": {
        "conversations": _list_of(
            role=_TEXT, content=_TEXT, tool_calls=_list_of(function=_FUNCTION)
        ),
        "tools": _TEXT,
    },
    "trl": {
        "prompt": _messages(),
        "completion": _messages(),
        "tools": _TEXT,
        "chat_template_kwargs": pa.struct({"enable_thinking": _FLAG}),
    },
    "dpo": {
        "prompt": _messages(),
        "chosen": _messages(),
        "rejected": _messages(),
        "tools": _TEXT,
        "chat_template_kwargs": pa.struct({"enable_thinking": _FLAG}),
    },
    "llamafactory": {"conversations": _list_of(**{"from": _TEXT, "value": _TEXT}), "tools": _TEXT},
    "tokens": {
        "input_ids": pa.list_(pa.int32()),
        "attention_mask": pa.list_(pa.int8()),
        "labels": pa.list_(_NUMBER),
    },
    "records": {
        "index": _NUMBER,
        "id": _TEXT,
        "status": _TEXT,
        "reasons": pa.list_(_TEXT),
        "stop_reason": _TEXT,
        "scenario": _TEXT,
        "tools": _TEXT,
        "messages": _messages(),
        "verdicts": _list_of(message=_NUMBER, train=_FLAG, reasons=pa.list_(_TEXT), by=_TEXT),
        "results": _list_of(message=_NUMBER, source=_TEXT),
    },
}
SCHEMAS = {format: pa.schema(columns) for format, columns in _COLUMNS.items()}
