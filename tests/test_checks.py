import json

import pytest

from toolwalk import Filter, InputError

TEXT = {"type": "string"}
FIELDS = {
    **dict.fromkeys(("order_id", "flight", "summary", "date", "expression", "email", "size"), TEXT),
    "ticket_id": {"type": "integer"},
    "plan_id": {"type": "string", "default": "plan_2024"},
    "card_id": {"type": "string", "description": "The card, such as 'card_7815826'"},
    "tier": {"enum": ["GOLD-2024"]},
    "legs": {"type": "array", "items": {"type": "object", "properties": {"flight": TEXT}}},
    "extras": {"type": "object"},
}
TOOLS = [
    {"name": name, "description": "", "parameters": {"type": "object", "properties": FIELDS}}
    for name in ("act", "other")
]
ASK = {"role": "user", "content": "It is order #W-4821 and ticket TK7731, on May 3rd, for al@x.io"}


def calls(result="Done", name="act", **arguments):
    call = {"id": "a", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": result}]


def says(text):
    return [{"role": "assistant", "content": text}]


def codes(*messages, **options):
    """Of each assistant turn."""
    row = {"messages": [ASK, *messages], "tools": TOOLS}
    [attempt] = Filter(rules_only=True, **options).run([row], "run").attempts()
    return [" ".join(r.code for r in v.reasons if not v.train) for v in attempt.verdicts]


@pytest.mark.parametrize(
    "arguments",
    [
        {"order_id": "#W-4821"},
        {"order_id": "w4821"},
        {"ticket_id": 7731},
        {"email": "al@x.io"},
        {"date": "2024-05-03"},
        {"summary": "Order W-9999 is late"},
        {"expression": "1200-345"},
        {"size": "1920x1080"},
        {"plan_id": "plan_2024"},
        {"tier": "GOLD-2024"},
        {"extras": {"anything": 1}},
    ],
    ids=str,
)
def test_supplied_computed_and_reformatted_values_are_no_fault(arguments):
    assert codes(*calls(**arguments)) == [""]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"order_id": "W-4822"}, "ungrounded_identifier"),
        ({"order_id": "W-482"}, "ungrounded_identifier"),
        ({"order_id": "ZFAQYT"}, "ungrounded_identifier"),
        ({"ticket_id": 773}, "ungrounded_identifier"),
        ({"card_id": "card_7815826"}, "ungrounded_identifier"),
        ({"legs": [{"flight": "HAT123"}]}, "ungrounded_identifier"),
        ({"email": "bo@x.io"}, "ungrounded_identifier"),
        ({"order_id": "<order id>"}, "placeholder"),
        ({"order_id": "order_id"}, "placeholder"),
        ({"summary": "YOUR_SUMMARY"}, "placeholder"),
        ({"email": "user@example.com"}, "placeholder"),
        ({"colour": "red"}, "unknown_parameter"),
        ({"legs": [{"seat": "aisle"}]}, "unknown_parameter"),
    ],
    ids=str,
)
def test_faulty_arguments_and_switching_their_check_off(arguments, code):
    assert codes(*calls(**arguments)) == [code]
    assert codes(*calls(**arguments), skip_checks=[code]) == [""]


def test_an_earlier_result_supplies_a_value_and_a_later_one_does_not():
    assert codes(*calls("HAT123", flight="HAT777"), *calls("HAT777", flight="HAT123")) == [
        "ungrounded_identifier",
        "",
    ]


def test_neither_the_assistant_nor_an_echoing_error_supplies_a_value():
    echo = calls("Error: HAT777 is full", flight="HAT777")
    made = codes(*says("Try HAT777?"), ASK, *echo, *calls(name="other", flight="HAT777"))
    assert made == ["", "ungrounded_identifier", "ungrounded_identifier"]


@pytest.mark.parametrize(
    ("first", "between", "second", "code"),
    [
        ("Done", [], "Done", "repeated_call"),
        ("Error: sold out", [], "Error: sold out", "repeated_call"),
        ("Done", [*says("Done."), ASK], "Done", ""),
        ("Done", calls(name="other"), "Done", ""),
        ("Error: timed out", [], "Error: timed out", ""),
        ('{"status": "pending"}', [], '{"status": "pending"}', ""),
        ("3", [], "5", ""),
    ],
)
def test_repeated_calls(first, between, second, code):
    made = codes(*calls(first), *between, *calls(second))
    assert (made[0], made[-1]) == ("", code)


@pytest.mark.parametrize(
    ("error", "date", "code"),
    [
        ("Error: date must be in the format YYYY-MM-DD", "May 3rd", "refused_arguments"),
        ('{"error": {"message": "Missing parameter: flight"}}', "May 3rd", "refused_arguments"),
        ("Error: day not found", "Someday", "refused_arguments"),
        ("Error: day not found", "May 3rd", ""),
        ("Error: request timed out", "Someday", ""),
        ("Error: the flight is sold out", "Someday", ""),
        ("Error: invalid API key", "Someday", ""),
        ('{"error": "", "response": "Invalid input is rare"}', "Someday", ""),
    ],
)
def test_an_error_masks_the_call_only_if_it_blames_the_arguments(error, date, code):
    assert codes(*calls(error, date=date), *calls(date="2024-05-03")) == [code, ""]


@pytest.mark.parametrize(
    ("text", "leaks"),
    [
        ('<tool_call>{"name": "act"}</tool_call>', True),
        ('Sure: {"name": "act", "arguments": {}}', True),
        ('act(order_id="W-4821")', True),
        ("Done.<|im_end|>", True),
        ("Done.\nUser: Thanks, that is all I need.", True),
        ("Hmm.</think>Done.", True),
        ("Your booking:\nUser: Mia Li\nSeat: 4A", False),
        ("Qwen writes `<tool_call>` tags.", False),
        ("Use <b>bold</b>, or print(x=1).", False),
    ],
)
def test_leaked_syntax(text, leaks):
    assert codes(*says(text)) == ["leaked_syntax" * leaks]


def test_an_unknown_code_is_refused():
    with pytest.raises(InputError, match="There is no check 'grounding'"):
        Filter(rules_only=True, skip_checks=["grounding"])


def test_the_successful_airline_runs(public_data):
    files = (public_data / "tau-bench").glob("gpt-4o*")
    rows = [row for file in files for row in json.loads(file.read_text()) if row["reward"] == 1]
    tools = public_data / "tau-bench" / "airline_tools.json"
    status = Filter(rules_only=True).run(rows, "run", tools=tools).status()
    assert (status.accepted, status.mask_reasons["ungrounded_identifier"]) == (84, 4)
    assert status.masked_turns <= 0.03 * (status.masked_turns + status.trained_turns)
    caught = Filter(rules_only=True).audit(rows, tools=tools).checks.caught
    mechanical = (
        "unknown_tool missing_argument wrong_type unknown_parameter invented_value broken_json"
    )
    assert all(caught[kind].share >= 0.98 for kind in mechanical.split())
