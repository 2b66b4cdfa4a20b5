"""A chain becomes a person with a goal and a list of requests."""

import random
from collections.abc import Mapping

from toolwalk.planning.backdrop import Backdrop
from toolwalk.records import Chain, Request, Scenario, Tool
from toolwalk.records.schemas import closed_object
from toolwalk.store.journal import JournalledModel

_TEXT = {"type": "string"}
_STEPS_PER_REQUEST = (1, 1, 2, 2, 3)


async def write_intent(
    chain: Chain,
    tools: Mapping[str, Tool],
    backdrop: Backdrop,
    model: JournalledModel,
    rng: random.Random,
) -> Scenario:
    groups = {f"request_{n}": steps for n, steps in enumerate(_grouped(chain, rng), 1)}
    prompt = model.prompt("intent", tools=list(tools.values()), groups=groups, backdrop=backdrop)
    intent = await model.ask(
        prompt,
        closed_object(persona=_TEXT, goal=_TEXT, **dict.fromkeys(groups, _TEXT)),
        name="intent",
        check=lambda reply: None if all(map(str.strip, reply.values())) else "a field was empty",
    )
    requests = tuple(Request(intent[key], steps) for key, steps in groups.items())
    return Scenario(intent["persona"], intent["goal"], requests)


def _grouped(chain: Chain, rng: random.Random) -> list[Chain]:
    """At least two groups where there are two steps, so that the user speaks more than once."""
    groups: list[Chain] = []
    most = max(1, len(chain) - 1)
    while chain:
        size = min(rng.choice(_STEPS_PER_REQUEST), most)
        groups.append(chain[:size])
        chain = chain[size:]
    return groups
