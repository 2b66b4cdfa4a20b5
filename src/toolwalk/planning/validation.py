"""A model's opinion of a proposed edge."""

from toolwalk.planning.fields import inputs_of, outputs_of
from toolwalk.planning.graph import Edge
from toolwalk.records import Tool
from toolwalk.records.schemas import closed_object
from toolwalk.records.wording import field_name, words
from toolwalk.store.journal import SharedModel

_FLAG = {"type": "boolean"}
_RULING = closed_object(reason={"type": "string"}, value_carries_over=_FLAG, one_goal=_FLAG)
_SMALL_RULING = closed_object(answer={"type": "string", "enum": ["Yes", "No"]})


async def is_sound(edge: Edge, source: Tool, target: Tool, model: SharedModel) -> bool:
    """No answer counts as no."""
    if model.small:
        # It takes one kind of id for another, so there the names decide.
        output = next(field for field in outputs_of(source) if field.path == edge.output)
        taker = next(field for field in inputs_of(target) if field.path == edge.input)
        if output.is_identifier and taker.is_identifier:
            return output.name == taker.name
        ruling = await model.answer(
            "edge",
            _SMALL_RULING,
            source=words(source.name),
            output=words(field_name(edge.output)),
            input=words(field_name(edge.input)),
        )
        return bool(ruling and ruling["answer"] == "Yes")
    ruling = await model.answer(
        "edge", _RULING, source=source, target=target, output=edge.output, input=edge.input
    )
    return bool(ruling and ruling["value_carries_over"] and ruling["one_goal"])
