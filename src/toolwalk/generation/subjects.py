"""Fields, and the subfields within them."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

from toolwalk.orchestration.batch import Batch, Result
from toolwalk.records import jsontext
from toolwalk.records.schemas import closed_object
from toolwalk.store.journal import JournalledModel

_EXAMPLES = ("Health", "Finance", "Travel", "Education", "Agriculture", "Law", "Music", "Energy")
_LISTS = 6
_SMALL_NAME = {"type": "string", "pattern": "^[A-Z][a-z]{2,14}( [A-Za-z][a-z]{1,14}){0,2}$"}
_SMALL_LIST = 8


async def fields_from_scratch(batch: Batch, seed: int) -> list[str]:
    """Those that at least two lists have, the most often named first."""

    async def listed(name: str, examples: Any) -> Result:
        return await _names(batch.model("planner", name), field="", examples=examples)

    rng = random.Random(jsontext.seed_from(seed, "fields"))
    asked = {f"fields {number}": rng.sample(_EXAMPLES, 2) for number in range(_LISTS)}
    lists = [result.get("names", []) for result in (await batch.results(asked, listed)).values()]
    counts = Counter(name.lower() for name in chain(*lists))
    spelling = {name.lower(): name for name in chain(*reversed(lists))}
    return [spelling[name] for name, count in counts.most_common() if count >= 2]


async def subfields_of(fields: Sequence[str], batch: Batch) -> dict[str, list[str]]:
    async def listed(name: str, field: str) -> Result:
        return await _names(batch.model("planner", name), field=field, examples=())

    results = await batch.results({f"subfields {field}": field for field in fields}, listed)
    return {name.partition(" ")[2]: result.get("names", []) for name, result in results.items()}


async def _names(model: JournalledModel, **values: Any) -> Result:
    schema: dict[str, Any] = {"type": "array", "items": {"type": "string"}}
    if model.small:
        schema |= {"items": _SMALL_NAME, "minItems": _SMALL_LIST, "maxItems": _SMALL_LIST}
    prompt = model.prompt("generate_subjects", **values)
    reply = await model.ask(prompt, closed_object(names=schema), name="subjects", temperature=0.6)
    tidied = (" ".join(name.replace("/", " and ").split()) for name in reply["names"])
    return {"names": list({name.lower(): name for name in tidied if name}.values())}
