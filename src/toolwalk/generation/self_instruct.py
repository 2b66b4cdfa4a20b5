"""From fields to tools to instances, written in Seal-Tools' formats."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from toolwalk.files.atomic import write_lines
from toolwalk.generation.instances import instances_of
from toolwalk.generation.subjects import fields_from_scratch, subfields_of
from toolwalk.generation.tools import tools_for
from toolwalk.orchestration.batch import Setup, batch_in

TASK = "tools generate"
FIELDS, TOOLS, INSTANCES = "field.jsonl", "tool.jsonl", "instances.jsonl"

_PROMPTS = ("generate_subjects", "generate_tools", "generate_selection", "generate_instance")
_TOOLS_PER_FIELD = 8


@dataclass(frozen=True, slots=True)
class Generated:
    tools: int
    instances: dict[str, int]
    refused_tools: dict[str, int]
    refused_instances: dict[str, int]
    files: list[str]
    stopped_short: str | None


async def generate(
    domains: Sequence[str], wanted: int, instances: Mapping[str, int], setup: Setup
) -> Generated:
    folder = setup.folder_for(" ".join(["tools", *domains]), "planner")
    settings = {"task": TASK, "domains": list(domains)}
    async with batch_in(
        folder, setup, settings, {"planner": _PROMPTS}, (FIELDS, TOOLS, INSTANCES)
    ) as batch:
        fields = [" ".join(domain.replace("/", " and ").split()) for domain in domains]
        fields = (
            fields
            or (await fields_from_scratch(batch, setup.seed))[: -(-wanted // _TOOLS_PER_FIELD)]
        )
        tree = await subfields_of(fields, batch)
        by_field = ([f"{field}/{name}" for name in names] for field, names in tree.items())
        subjects = [subject for rank in zip_longest(*by_field) for subject in rank if subject]
        refused_tools, refused_instances = Counter[str](), Counter[str]()
        tools = await tools_for(subjects, wanted, batch, refused_tools)
        made = {
            kind: await instances_of(
                kind, count if tools else 0, tools, batch, setup.seed, refused_instances
            )
            for kind, count in instances.items()
            if count
        }
        listed = [(kind, instance) for kind, each in made.items() for instance in each]
        rows = {
            FIELDS: [{field: names} for field, names in tree.items()],
            TOOLS: tools,
            INSTANCES: [
                {
                    "id": f"generated-{'easy' if kind == 'single' else 'difficult'}-{number}",
                    **instance,
                }
                for number, (kind, instance) in enumerate(listed)
            ],
        }
        for name in (written := [name for name in rows if rows[name]]):
            write_lines(folder / name, rows[name])
        if tools and INSTANCES not in written:  # earlier ones may call tools that are gone
            (folder / INSTANCES).unlink(missing_ok=True)
    counts = {kind: len(each) for kind, each in made.items()}
    short = [f"{len(tools)} of {wanted} tools"] * (len(tools) < wanted)
    short += [
        f"{n} of {instances[kind]} {kind} instances"
        for kind, n in counts.items()
        if n < instances[kind]
    ]
    reason = (
        batch.stopped_short or batch.last_problem or "The model had no more that passed the checks."
    )
    stopped = f"Made {' and '.join(short)}. {reason}" if short else None
    files = [str(folder / name) for name in written]
    return Generated(
        len(tools), counts, dict(refused_tools), dict(refused_instances), files, stopped
    )
