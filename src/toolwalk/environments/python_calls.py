"""Calling a Python function or a LangChain tool."""

import inspect
from typing import Any

from langchain_core.tools import BaseTool
from pydantic import validate_call
from pydantic_core import to_jsonable_python

from toolwalk.environments.answers import Answer, Unavailable
from toolwalk.models.waiting import in_background
from toolwalk.records import jsontext
from toolwalk.records.call_text import as_text


async def call_python(origin: Any, arguments: dict[str, Any]) -> Answer:
    """A plain function runs on a thread of its own, so that one which hangs can be left behind."""
    try:
        if isinstance(origin, BaseTool):
            is_plain = getattr(origin, "func", None) and not getattr(origin, "coroutine", None)
            value = await (
                in_background(lambda: origin.invoke(arguments))
                if is_plain
                else origin.ainvoke(arguments)
            )
        else:
            # This turns JSON into the dates, enums and models that the signature names.
            function = validate_call(config={"arbitrary_types_allowed": True})(origin)
            value = await in_background(lambda: function(**arguments))
            value = await value if inspect.isawaitable(value) else value
        return Answer(as_text(to_jsonable_python(value, fallback=str, inf_nan_mode="null")))
    except (ConnectionError, TimeoutError) as error:
        raise Unavailable(type(error).__name__) from None
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the user's code can raise anything
        return Answer(jsontext.dumps({"error": f"{type(error).__name__}: {error}"}), is_error=True)
