"""Calling a model through the run's journal, so that no reply is paid for twice."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from toolwalk.models.chat import Call, ChatModel, ChatRequest, Usage
from toolwalk.models.structured import read_structured
from toolwalk.models.waiting import Locks
from toolwalk.prompts import Prompts
from toolwalk.records import InputError, Message, ModelError, ReplyError, Schema, Tool, jsontext
from toolwalk.records.log import log_event
from toolwalk.store.ledger import Entry, Ledger, RunLedger
from toolwalk.store.run_database import RUN_WIDE
from toolwalk.store.shared_cache import SharedCache

TRIES = 3
CAPPED_OUTPUT_LIMIT = 4096  # under a cap, for a model that has no limit of its own
_TEMPLATE_TOKENS = 512


class JournalledModel:
    """One role's model, within one sample."""

    def __init__(
        self,
        model: ChatModel,
        prompts: Prompts,
        ledger: Ledger,
        role: str,
        *,
        sample: int,
        seed: int,
        tries: int = TRIES,
        variant: str = "",
    ) -> None:
        """Replies are replayed only to the same `variant`: another judge must be asked anew."""
        self.small = model.small
        self.prompted_tools = model.prompted_tools
        self.prompt = prompts.render
        self._model = model
        self._ledger = ledger
        self._role = role
        self._sample = sample
        self._seed = seed
        self._tries = tries
        self._variant = variant
        self._asked: Counter[bytes] = Counter()

    async def chat(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> Message:
        """The model's next message."""
        return await self.send(ChatRequest(tuple(messages), tuple(tools)))

    async def ask(
        self,
        messages: Sequence[Message],
        schema: Schema,
        *,
        name: str = "reply",
        temperature: float | None = None,
        check: Callable[[Any], str | None] | None = None,
    ) -> Any:
        """A JSON value that fits `schema` and in which `check` finds no problem."""
        first = request = ChatRequest(tuple(messages), (), schema, name, temperature)
        for _ in range(self._tries):
            try:
                reply = await self.send(request)
                value = read_structured(reply, schema)
                problem = check(value) if check else None
            except ValueError as error:
                problem = str(error)
            if problem is None:
                return value
            log_event("unusable_reply", sample=self._sample, role=self._role, problem=problem)
            request = self._retry_of(first, problem)
        raise ReplyError(
            "unusable_reply", f"The {self._role} model's reply was unusable: {problem}"
        )

    async def send(self, request: ChatRequest) -> Message:
        if not all(isinstance(message, Message) for message in request.messages):
            raise InputError('A model takes a list of Messages, such as [Message("user", "Hello")]')
        # Keyed by content and repeat count, so the order of concurrent calls plays no part.
        written = jsontext.encode((self._role, self._variant, request))
        key = hashlib.sha256(written).digest()[:16]
        try_number = self._asked[key]
        self._asked[key] += 1
        limit = request.max_tokens or self._model.output_limit
        if self._ledger.capped and not limit:
            request = replace(request, max_tokens=(limit := CAPPED_OUTPUT_LIMIT))
        worst = Usage(len(written) + _TEMPLATE_TOKENS, limit or 0)  # a token is at least a byte
        entry = Entry(self._sample, key, try_number, self._role, self._model.name, worst)
        if message := await self._ledger.begin(entry):
            return message
        seed = jsontext.seed_from(self._seed, self._sample, key.hex(), try_number)
        lane = self._sample if self._sample != RUN_WIDE else seed
        try:
            reply = await self._model.complete(
                request, Call(seed, lane, partial(self._ledger.lost, entry))
            )
        except (ReplyError, ModelError):
            await self._ledger.end(entry, None)
            raise
        await self._ledger.end(entry, reply)
        return reply.message

    def _retry_of(self, request: ChatRequest, problem: str) -> ChatRequest:
        if self.small:  # it would copy the complaint into its reply; a hotter draw does better
            return replace(request, temperature=max(request.temperature or 0, 0.7))
        *earlier, last = request.messages
        complaint = f"Your last reply could not be used: {problem}. Reply again, in JSON only."
        content = f"{last.content}\n\n{complaint}\nSchema: {jsontext.dumps(request.schema)}"
        return replace(request, messages=(*earlier, replace(last, content=content)))


class SharedModel:
    """Answers questions about the catalog once: for all samples, and for later runs."""

    def __init__(
        self, model: ChatModel, prompts: Prompts, ledger: RunLedger, cache: SharedCache
    ) -> None:
        self.small = model.small
        self._model = model
        self._prompts = prompts
        self._ledger = ledger
        self._database = ledger.database
        self._cache = cache
        self._locks = Locks()

    async def answer(self, prompt: str, schema: Schema, **values: Any) -> Any:
        """None if the model gives nothing usable, which holds for this run only."""
        messages = self._prompts.render(prompt, **values)
        key = jsontext.digest(messages, schema)
        async with self._locks[key]:
            answer = self._database.shared_answer(key)
            if answer is None:
                answer = await self._fetch(key, messages, schema, prompt)
                self._database.add_shared_answer(key, answer)
        return jsontext.loads(answer)

    async def _fetch(self, key: bytes, messages: list[Message], schema: Schema, name: str) -> str:
        cache_key = jsontext.digest(self._model.identity, self._model.location, key.hex())
        if cached := self._cache.get(cache_key):
            return cached.decode()
        model = JournalledModel(
            self._model, self._prompts, self._ledger, "planner", sample=RUN_WIDE, seed=0
        )
        try:
            answer = jsontext.encode(await model.ask(messages, schema, name=name, temperature=0))
        except ReplyError as error:
            log_event("no_answer", prompt=name, problem=str(error))
            return "null"
        self._cache.put({cache_key: answer})
        return answer.decode()
