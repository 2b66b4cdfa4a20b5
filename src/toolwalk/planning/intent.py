"""An outline becomes a person with a goal, their requests, and the values that they bring."""

from dataclasses import replace
from typing import Any

from toolwalk.planning.backdrop import Backdrop
from toolwalk.planning.plan import Plan
from toolwalk.planning.small_intent import fill_in_intent
from toolwalk.records import Given, Request, Scenario
from toolwalk.records.schemas import closed_object, properties_of
from toolwalk.store.journal import JournalledModel

_TEXT = {"type": "string"}
_VALUES = {
    "type": "array",
    "items": closed_object(request=_TEXT, tool=_TEXT, parameter=_TEXT, value=_TEXT),
}
_SHORTEST_TELLING_VALUE = 4  # shorter ones turn up in a text by chance


async def write_intent(plan: Plan, backdrop: Backdrop, model: JournalledModel) -> Scenario:
    if model.small:
        return await fill_in_intent(plan, backdrop, model)
    requests = {f"request_{n}": request for n, request in enumerate(plan.outline, 1)}
    texts = ["persona", "goal", *requests]
    texts += ["withheld"] * any(request.withheld for request in plan.outline)
    prompt = model.prompt(
        "intent",
        tools=list(plan.completed.values()),
        requests=requests,
        backdrop=backdrop,
        policy=plan.policy,
        language=plan.language,
        seeds=plan.seeds,
    )
    intent = await model.ask(
        prompt,
        closed_object(**dict.fromkeys(texts, _TEXT), values=_VALUES),
        name="intent",
        check=lambda reply: None if all(reply[k].strip() for k in texts) else "a field was empty",
    )
    written = tuple(_written(key, request, intent, plan) for key, request in requests.items())
    return Scenario(intent["persona"], intent["goal"], written, str(backdrop.today), plan.language)


def _written(key: str, request: Request, intent: dict[str, Any], plan: Plan) -> Request:
    """Values for parameters that the steps lack, or take from a result, are dropped."""
    open_to_user = {
        (step.tool, name)
        for step in request.steps
        for name in properties_of(plan.completed[step.tool].parameters)
        if all(link.input != name for link in step.links)
    }
    values = tuple(
        Given(given["tool"], given["parameter"], given["value"])
        for given in intent["values"]
        if given["request"] == key and (given["tool"], given["parameter"]) in open_to_user
    )
    request = replace(request, text=intent[key], values=values)
    if not request.withheld:
        return request
    value = intent["withheld"].strip()
    if len(value) >= _SHORTEST_TELLING_VALUE and value.lower() in request.text.lower():
        return replace(request, kind="plain", withheld=None)
    return replace(request, withheld=replace(request.withheld, value=value))
