"""The intent for a small model, which cannot plan in prose but can fill in a form."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from toolwalk.planning.backdrop import Backdrop
from toolwalk.planning.plan import Plan
from toolwalk.planning.small_forms import arguments_form
from toolwalk.records import Given, Request, Scenario, Schema, Step, Tool
from toolwalk.records.schemas import closed_object, properties_of
from toolwalk.records.wording import field_name, summary, words
from toolwalk.store.journal import JournalledModel


async def fill_in_intent(plan: Plan, backdrop: Backdrop, model: JournalledModel) -> Scenario:
    steps = [step for request in plan.outline for step in request.steps]
    forms: dict[str, Schema] = {}
    keys, tasks = [], []
    for step in steps:
        tool, key = plan.completed[step.tool], step.tool
        while key in keys:
            key += "_again"
        keys.append(key)
        fed = {link.input for link in step.links}
        form = arguments_form(tool, backdrop.today)["properties"]
        form |= {name: {"enum": seeds} for name, seeds in plan.seeds.values.items() if name in form}
        if form := {name: field for name, field in form.items() if name not in fed}:
            forms[key] = closed_object(**form)
            written = properties_of(tool.parameters)
            fields = [f"{n}: {written.get(n, {}).get('description', '')[:80]}" for n in form]
            tasks.append({"key": key, "summary": summary(tool), "fields": fields})
    values = {}
    if forms:
        prompt = model.prompt("intent", tasks=tasks, backdrop=backdrop)
        values = await model.ask(prompt, closed_object(**forms), name="intent", temperature=0.7)
    arguments = (values.get(key, {}) for key in keys)
    requests = tuple(_written(request, plan, arguments) for request in plan.outline)
    goal = " ".join(summary(plan.completed[step.tool]) for step in steps)
    return Scenario(f"{backdrop.name} from {backdrop.city}", goal, requests, str(backdrop.today))


def _written(request: Request, plan: Plan, arguments: Iterator[dict[str, Any]]) -> Request:
    texts, values, withheld = [], [], request.withheld
    for step in request.steps:
        given = dict(next(arguments))
        if withheld:
            withheld = replace(withheld, value=str(given.pop(withheld.parameter, "")))
        texts.append(_task(step, plan.completed[step.tool], given))
        spoken = ((n, value) for n, value in _flattened(given) if not isinstance(value, bool))
        values += [Given(step.tool, name, str(value)) for name, value in spoken]
    text = " ".join(texts) or request.text
    return replace(request, text=text, values=tuple(values), withheld=withheld)


def _task(step: Step, tool: Tool, arguments: dict[str, Any]) -> str:
    details = [f"{words(name)}: {value}" for name, value in _flattened(arguments)]
    for link in step.links:
        thing = words(field_name(link.input)).split()
        thing = [word for word in thing if word not in ("id", "code", "number")] or ["one"]
        details.insert(0, f"that {' '.join(thing)}")
    return f"{summary(tool)} ({', '.join(details)})" if details else summary(tool)


def _flattened(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _flattened(child, key)
    elif isinstance(value, list):
        for child in value:
            yield from _flattened(child, name)
    else:
        yield name, value
