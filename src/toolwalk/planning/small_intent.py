"""The intent for a small model, which cannot plan in prose but can fill in a form."""

from collections.abc import Iterator, Mapping
from typing import Any

from toolwalk.planning.backdrop import Backdrop
from toolwalk.planning.small_forms import arguments_form
from toolwalk.planning.wording import field_name, summary, words
from toolwalk.records import Chain, Request, Scenario, Schema, Step, Tool
from toolwalk.records.schemas import closed_object, properties_of
from toolwalk.store.journal import JournalledModel


async def fill_in_intent(
    chain: Chain, tools: Mapping[str, Tool], backdrop: Backdrop, model: JournalledModel
) -> Scenario:
    forms: dict[str, Schema] = {}
    keys, tasks = [], []
    for step in chain:
        tool, key = tools[step.tool], step.tool
        while key in keys:
            key += "_again"
        keys.append(key)
        form = arguments_form(tool, backdrop.today)["properties"]
        if form := {n: f for n, f in form.items() if not step.link or n != step.link.input}:
            forms[key] = closed_object(**form)
            written = properties_of(tool.parameters)
            fields = [f"{n}: {written.get(n, {}).get('description', '')[:80]}" for n in form]
            tasks.append({"key": key, "summary": summary(tool), "fields": fields})
    values = {}
    if forms:
        prompt = model.prompt("intent", tasks=tasks, backdrop=backdrop)
        values = await model.ask(prompt, closed_object(**forms), name="intent", temperature=0.7)
    requests = tuple(
        _request(step, tools[step.tool], values.get(key, {}))
        for key, step in zip(keys, chain, strict=True)
    )
    goal = " ".join(summary(tools[step.tool]) for step in chain)
    return Scenario(f"{backdrop.name} from {backdrop.city}", goal, requests)


def _request(step: Step, tool: Tool, arguments: dict[str, Any]) -> Request:
    given = list(_flattened(arguments))
    details = [f"{words(name)}: {value}" for name, value in given]
    if step.link:
        thing = words(field_name(step.link.input)).split()
        thing = [word for word in thing if word not in ("id", "code", "number")] or ["one"]
        details.insert(0, f"that {' '.join(thing)}")
    text = f"{summary(tool)} ({', '.join(details)})" if details else summary(tool)
    spoken = tuple(str(value) for _, value in given if not isinstance(value, bool))
    return Request(text, (step,), spoken)


def _flattened(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _flattened(child, key)
    elif isinstance(value, list):
        for child in value:
            yield from _flattened(child, name)
    else:
        yield name, value
