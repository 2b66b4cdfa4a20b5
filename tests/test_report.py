import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import SHOP, toolwalk
from conversations import judged, recovery, stored
from playwright.sync_api import expect, sync_playwright

from toolwalk import InputError, Message, Model, Reason, Tool, ToolCall
from toolwalk.records import Link, Request, Scenario, Step

MARKUP = '</script><!--<script><img src="x" onerror="console.error(1)"><b>${name}&lt;$data'


@pytest.fixture
def opened():
    """Opens a file, and fails the test if the page complains or asks for anything else."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("TOOLWALK_NEEDS_BROWSER"):
        pytest.skip("needs chromium on the PATH")
    troubles = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def open_page(path, **options):
            page, address = browser.new_page(**options), Path(path).resolve().as_uri()
            page.on("console", lambda message: troubles.append(message.text))
            page.on("pageerror", troubles.append)
            page.on("request", lambda sent: sent.url == address or troubles.append(sent.url))
            page.goto(address)
            return page

        yield open_page
        browser.close()
    assert troubles == []


def booking(index, status="accepted"):
    find = ToolCall("a", "find", '{"city": "Oslo", "class": "economy"}')
    book = ToolCall("b", "book", '{"trip": {"hotel_id": "H-4471"}, "card": "CARD-99"}')
    choice = {"type": "object", "properties": {"class": {"enum": ["economy"]}}}
    messages = [
        Message("user", "A room in Oslo, please"),
        Message("assistant", "", "Search first.", (find,)),
        Message(
            "tool",
            '{"id": "H-4471", "big": 12345678901234567890123' + ', "a": 1' * 9 + "}",
            tool_call_id="a",
        ),
        Message("assistant", "", "", (book,)),
        Message("tool", "done", tool_call_id="b"),
        Message("assistant", "Booked."),
    ]
    tools = [Tool("find", "Find.", choice), Tool("book", "Book.", {}), Tool("idle", "Idle.", {})]
    return judged(messages, tools=tools, index=index, status=status)


@pytest.fixture
def mixed():
    rejected = replace(booking(2, "rejected"), reasons=(Reason("coherence", "It rambles."),))
    return stored("run", [booking(0), recovery(1), rejected, recovery(3)]).report()


def listed(page):
    return page.locator("#list strong").all_inner_texts()


def test_search_and_filters_narrow_the_list(mixed, opened):
    page = opened(mixed)
    assert listed(page) == ["#0", "#1", "#2", "#3"]
    page.get_by_label("Search").fill("h-4471 OSLO")
    assert listed(page) == ["#0", "#2"]
    page.get_by_label("Status").select_option("rejected")
    assert listed(page) == ["#2"]
    expect(page.locator("#conversation")).to_contain_text("It rambles.")
    assert page.locator("#conversation .trained").count() == 0
    page.get_by_role("button", name="Clear").click()
    page.locator("#tool").select_option("store")
    assert listed(page) == ["#1", "#3"]
    page.locator("#overview").get_by_role("button", name="coherence").click()
    assert listed(page) == ["#2"]
    page.get_by_label("Search").fill("nothing (like this")
    expect(page.locator("#conversation")).to_have_text("No conversation matches.")


def test_the_keyboard_reaches_a_masked_turn_and_its_reason(mixed, opened):
    page = opened(mixed)
    for expected in ("Conversation 1", "Conversation 3", "Conversation 1"):
        page.keyboard.press("m")
        expect(page.locator("#conversation h3")).to_have_text(expected)
        expect(page.locator(".message.masked")).to_be_focused()
    expect(page.locator(".message.masked .why")).to_be_in_viewport()
    expect(page.locator(".message.masked .why")).to_have_text("test: As the test says.")
    expect(page.get_by_text("THINK2Z")).to_be_hidden()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("THINK2Z")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("book")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#conversation h3")).to_have_text("Conversation 2")


def test_an_argument_shows_where_its_value_came_from(mixed, opened):
    page = opened(mixed)
    assert page.locator(".origin").all_inner_texts() == [
        "from the user (0)",
        "from the tool's definition",
        "from the result of find (2)",
        "in no earlier message",
    ]
    page.get_by_text("from the result of find").click()
    expect(page.locator("#message-2 mark")).to_have_text("H-4471")
    expect(page.locator("#message-2")).to_contain_text("12345678901234567890123")
    expect(page.locator("#covered")).to_contain_text("Of 5 tools, 4 were called and 3 (60%)")
    expect(page.locator("#graph .node")).to_have_text(["findtrip.hotel_id · 2\u00d7", "book"])


def test_markup_in_any_field_shows_as_text(opened):
    made = ToolCall(MARKUP, MARKUP, '{"</script><b>": "</script><b>"}')
    messages = [
        Message("system", MARKUP * 20),
        Message("user", MARKUP),
        Message("assistant", MARKUP, MARKUP, (made, ToolCall("x", "__proto__", MARKUP))),
        Message("tool", MARKUP, tool_call_id=MARKUP),
        Message("assistant", "\u2028 Fine."),
    ]
    attempt = judged(messages, {2}, tools=[Tool(MARKUP, MARKUP, {"properties": {MARKUP: {}}})])
    reasons = (Reason(MARKUP, MARKUP),)
    steps = (Step(MARKUP, (Link(MARKUP, MARKUP, MARKUP),)),)
    scenario = Scenario(MARKUP, MARKUP, (Request(MARKUP, steps),))
    attempt = replace(
        attempt,
        reasons=reasons,
        trajectory=replace(attempt.trajectory, id=MARKUP, scenario=scenario),
        verdicts=tuple(replace(v, reasons=reasons, repair=messages[2]) for v in attempt.verdicts),
    )
    page = opened(stored("<b>run", [attempt, replace(attempt, index=1, status="failed")]).report())
    page.get_by_label("Search").fill("<img")
    assert page.locator("img, b").count() == 0
    assert page.locator("script").count() == 2
    for place in ("#overview", "#list", "#message-1", "#message-3", "#coverage", "#graph"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("h1")).to_have_text("toolwalk <b>run")


def test_a_run_ends_with_its_report_in_both_themes_and_on_a_phone(synthesizer, opened):
    model = Model("scripted", price=(1000, 1000))
    run = synthesizer(model=model, scenarios="plain,failure").run(6, "run")
    path, status = run.folder / "report.html", run.status()
    page = opened(path, viewport={"width": 360, "height": 700}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator(".tile").last).to_contain_text(f"{status.cost / 6:.2f}cost")
    expect(page.locator("#covered")).to_contain_text("Of 25 tools")
    page.get_by_label("Scenario").select_option("failure")
    assert len(listed(page)) == status.scenarios["failure"]
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) != opened(path, color_scheme="light").evaluate(background)
    page.get_by_label("Switch between light and dark").click()
    assert page.evaluate(background) == opened(path, color_scheme="light").evaluate(background)


def test_a_large_run_has_whole_figures_and_a_stated_sample(opened):
    rare = replace(recovery(900, status="rejected"), reasons=(Reason("rare", "Only once."),))
    run = stored("run", [*(recovery(n, padding=" word" * 5000) for n in range(900)), rare])
    assert run.report().stat().st_size < 12_100_000
    page = opened(run.report())
    expect(page.locator(".tile").first).to_contain_text("900acceptedof 901 attempts")
    expect(page.locator("#sample")).to_contain_text("a sample of 5")
    page.get_by_role("button", name="Show more").click()
    assert len(listed(page)) == 200
    page.get_by_label("Reason").select_option("rare")
    assert listed(page) == ["#900"]


def test_an_empty_run_has_a_report(opened):
    expect(opened(stored("run", []).report()).locator("#found")).to_have_text(
        "0 of 0 conversations"
    )


def test_the_command_writes_where_it_is_told_and_spares_the_run(synthesizer):
    run = synthesizer(SHOP).run(1, "run")
    assert toolwalk("report", "run", "--out", "out/page.html").stdout == "out/page.html\n"
    before = Path("run/report.html").read_bytes()
    assert Path("out/page.html").read_bytes() == before
    synthesizer(SHOP).run(2, "run")
    assert Path("run/report.html").read_bytes() != before
    with pytest.raises(InputError, match="belongs to a run"):
        run.report("run/run.sqlite")
