"""A script that plays each kind of scenario the way a good user and assistant would."""

import json
import re

from scripted import completion, instance_of, number_from, reply_to, text_of


def content_of(reply):
    return json.loads(reply["choices"][0]["message"]["content"])


def _intent(body):
    """The planner's notes become words in the requests, which the assistant below acts on."""
    reply, prompt = content_of(reply_to(body)), body["messages"][-1]["content"]
    for key, steps in re.findall(r"^(request_\d+):\n((?:- .*\n)+)", prompt, re.M):
        if left_out := re.search(r"leaves out (\w+)", steps):
            reply[key] += f" without {left_out[1]}"
        elif "none of the tools" in steps or "forbids" in steps:
            reply[key] = "Please do the impossible"
        elif "asks only for what the second call does" in steps:
            reply[key] = "Please run " + reply[key].split()[-1]
    return completion(reply)


def _user_turn(body):
    prompt = body["messages"][-1]["content"]
    said = re.findall(r'^\{"role":"assistant","content":"(.*)"\}$', prompt, re.M)
    if said and said[-1].endswith("?"):
        told = re.search(r"has guessed it: (.*)|(say yes)", prompt)
        return completion({"carried_out": False, "message": told[1] or "Yes"})
    return None


def _assistant(body):
    messages, tools = (
        body["messages"],
        {t["function"]["name"]: t["function"] for t in body["tools"]},
    )
    start = max(n for n, m in enumerate(messages) if m["content"].startswith("Please"))
    words, since = messages[start]["content"].split(), messages[start + 1 :]
    answers = [m["content"] for m in since if m["role"] == "user"]
    named = [word for word in words if word in tools]
    if not named:
        return completion("I cannot do that.")
    if "without" in words and not answers:
        return completion(f"Which {words[-1]}?")
    if "Confirm" in messages[0]["content"] and named == ["place_order"] and not answers:
        return completion("Shall I go ahead?")
    results = " ".join(m["content"] for m in messages if m["role"] == "tool")
    known = dict(re.findall(r'"(\w+)": "(\w+)"', results))
    known |= {words[-1]: answers[0]} if "without" in words else {}
    if named == ["place_order"] and "product_code" not in known and "find_product" in tools:
        named = ["find_product"]
    elif any(
        call["function"]["name"] in named and "error" not in messages[-1]["content"]
        for message in since
        for call in message.get("tool_calls", ())
    ):
        return completion("Done.")
    calls = []
    for place, name in enumerate(named):
        salt = number_from(start, place)
        given = dict.fromkeys(instance_of(tools[name]["parameters"]), f"word {salt}")
        calls.append((name, {key: known.get(key, value) for key, value in given.items()}))
    return completion(calls=calls)


def act(server):
    server.on("intent", _intent)
    server.on("user_turn", _user_turn)
    server.on("assistant", _assistant)


def judge_prompt(server):
    return text_of(server.of_kind("trajectory_ruling")[-1])
