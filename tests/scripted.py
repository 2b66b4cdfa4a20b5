"""A scripted stand-in for an OpenAI-compatible server, on loopback. It is no model.

Replies depend on the request alone, so two runs with one seed get the same ones.
"""

import asyncio
import inspect
import json
import re
import threading
import zlib

from aiohttp import web

WORDS = ("amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron")


def number_from(*parts):
    return zlib.crc32(repr(parts).encode())


def instance_of(schema, salt=0):
    """A value that fits a simple schema."""
    if not isinstance(schema, dict):
        return "any"
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return schema["enum"][0]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return instance_of(options[0], salt)
    kind = schema.get("type", "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            fields = schema.get("properties", {})
            names = schema.get("required", fields)
            return {n: instance_of(fields.get(n), number_from(salt, n)) for n in names}
        case "array":
            return [instance_of(schema.get("items", {}), salt)]
        case "integer" | "number":
            return schema.get("minimum", 1 + salt % 9)
        case "boolean":
            return True
    return WORDS[salt % len(WORDS)]


def kind_of(body):
    """The name of the reply's schema, `assistant` for a request with tools, or `plain`."""
    if "json_schema" in body.get("response_format", ()):
        return body["response_format"]["json_schema"]["name"]
    return "assistant" if "tools" in body else "plain"


def text_of(body):
    return "\n".join(message["content"] or "" for message in body["messages"])


def judged_turn(body):
    """The last line of the transcript that a turn judge was shown."""
    return re.findall(r'^\d+ (\{"role":.*)', text_of(body), re.M)[-1]


def completion(content="", *, calls=(), finish="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    if not isinstance(content, str | None):
        message["content"] = json.dumps(content)
    if calls:
        message["tool_calls"] = [
            {
                "id": f"call_{n}",
                "type": "function",
                "function": {
                    "name": name,
                    "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
                },
            }
            for n, (name, arguments) in enumerate(calls)
        ]
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def refusal(status, message, **headers):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


def _intent(prompt):
    reply = {"persona": f"Someone, {prompt.rpartition('The person is ')[2]}", "goal": "Get on."}
    reply |= {"values": []} | ({"withheld": "SECRET"} if 'key "withheld"' in prompt else {})
    for key, steps in re.findall(r"^(request_\d+):\n((?:- .*\n)+)", prompt, re.M):
        reply[key] = "Please run " + " and ".join(re.findall(r"- calls ([\w-]+)", steps))
    return reply


def _user_turn(prompt, schema):
    following = re.search(r"your next request: (.*)", prompt)
    current = re.search(r"Your current request: (.*)", prompt)
    if "carried_out" in schema["properties"]:
        return {"carried_out": True, "message": following[1] if following else ""}
    return {"message": current[1]}


def _assistant_turn(messages, tools):
    """Reasoning, text and calls: the tools that the user named, then an answer."""
    asked = messages[-1]["content"] if messages[-1]["role"] == "user" else ""
    named = [tools[word] for word in asked.split() if word in tools]
    if not named or asked.startswith("Result:"):
        return "The work is done, so I report it.", f"All done ({len(messages)} messages).", []
    earlier = " ".join(m["content"] for m in messages if m["role"] == "tool")
    calls = []
    for tool in named:
        schema = {"required": []} | tool["parameters"]
        arguments = instance_of(schema, number_from(len(messages), messages[0]["content"]))
        for name, value in arguments.items():
            found = re.search(rf'"{re.escape(name)}": "(\w+)"', earlier)
            if found and value in WORDS:
                arguments[name] = found[1]
        calls.append((tool["name"], arguments))
    return "The user named the tools, so I call them.", "", calls


def reply_to(body):
    kind, messages = kind_of(body), body["messages"]
    if kind == "plain":
        return completion("OK")
    if kind == "assistant":
        tools = {tool["function"]["name"]: tool["function"] for tool in body["tools"]}
        reasoning, text, calls = _assistant_turn(messages, tools)
        return completion(text, calls=calls, reasoning_content=reasoning)
    if kind == "assistant_turn":
        listed = map(json.loads, messages[0]["content"].rpartition("Tools:\n")[2].splitlines())
        reasoning, text, calls = _assistant_turn(messages, {t["name"]: t for t in listed})
        calls = [{"name": name, "arguments": arguments} for name, arguments in calls]
        return completion({"reasoning": reasoning, "calls": calls, "message": text})
    schema, prompt = body["response_format"]["json_schema"]["schema"], messages[-1]["content"]
    if kind == "intent":
        return completion(_intent(prompt))
    if kind == "user_turn":
        return completion(_user_turn(prompt, schema))
    return completion(instance_of(schema, body.get("seed", 0)))


def vector_of(text):
    vector = [0.0] * 128
    for word in re.findall(r"[a-z]+", text.lower()):
        vector[number_from(word) % 128] += 1
    return vector


class ScriptedServer:
    """Set `override` to a function of the request body; where it gives None, the script replies."""

    def __init__(self):
        self.override = lambda body: None
        self.requests = []
        self.headers = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def of_kind(self, kind):
        return [body for body in self.requests if kind_of(body) == kind]

    def on(self, kind, reply):
        """Answer one kind of request with `reply`, or with what `reply(body)` gives."""
        before = self.override

        def override(body):
            if kind_of(body) != kind:
                return before(body)
            return reply(body) if callable(reply) else reply

        self.override = override

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self._chat)
        app.router.add_post("/v1/responses", self._chat)
        app.router.add_post("/v1/embeddings", self._embed)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=2048).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _chat(self, request):
        body = await request.json()
        self.requests.append(body)
        self.headers.append(request.headers)
        reply = self.override(body)
        while inspect.isawaitable(reply):
            reply = await reply
        if callable(reply):  # one that needs the connection
            return await reply(request)
        if isinstance(reply, web.StreamResponse):
            return reply
        return web.json_response(reply or reply_to(body))

    async def _embed(self, request):
        texts = (await request.json())["input"]
        rows = [{"index": n, "embedding": vector_of(text)} for n, text in enumerate(texts)]
        return web.json_response({"data": rows})
