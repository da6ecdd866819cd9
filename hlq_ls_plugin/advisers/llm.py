"""Asks an LLM about tasks in the background. Whatever goes wrong costs only advice."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hlq_ls_plugin.advisers.advice import NO_ADVICE, Advice
from hlq_ls_plugin.advisers.calls import Calls, Key
from hlq_ls_plugin.advisers.chat import Busy, Chat
from hlq_ls_plugin.advisers.prompt import Item, Prompt
from hlq_ls_plugin.errors import HlqError, Unusable
from hlq_ls_plugin.model_api import NoReply

CALLS_AT_ONCE = 4
MAX_PAUSE_SECONDS = 300  # unless the server asks for longer
REPLIES_TO_JUDGE = 20
MIN_USABLE_SHARE = 0.2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    key: Key
    item: Item
    examples: Sequence[Item]


class Llm:
    def __init__(self, chat: Chat, prompt: Prompt, calls: Calls) -> None:
        self.prompt, self.calls, self._chat = prompt, calls, chat
        self.failure = ""  # of the latest call
        self.changes = 0  # grows whenever there is something new to read
        self._answers = calls.answers()
        self._waiting: deque[Request] = deque()
        self._in_flight: set[Key] = set()
        self._budget = self._workers = self._failures = 0
        self._paused_until = 0.0
        self._state = threading.Condition()

    def answers(self) -> dict[Key, Advice]:
        with self._state:
            return dict(self._answers)

    @property
    def is_busy(self) -> bool:
        return self._workers > 0

    @property
    def talks_nonsense(self) -> bool:
        labels = [advice.label for advice in self.answers().values()]
        usable = len(labels) - labels.count(None)
        return len(labels) >= REPLIES_TO_JUDGE and usable < MIN_USABLE_SHARE * len(labels)

    def ask(self, requests: Iterable[Request], budget: int = 0) -> None:
        """Replaces the requests that are still waiting. `budget` counts all calls ever made."""
        with self._state:
            self._waiting, self._budget = deque(requests), budget
            for _ in range(min(CALLS_AT_ONCE, len(self._waiting)) - self._workers):
                self._workers += 1
                # Not a pool's threads, which would keep the process alive during a slow call.
                threading.Thread(target=self._work, daemon=True).start()
            self._state.notify_all()

    def stop(self, patience: float = 0) -> None:
        """Make no more calls, and give those that are paid for `patience` seconds to end."""
        self.ask([])
        with self._state:
            self._state.wait_for(lambda: not self._in_flight, patience)

    def _work(self) -> None:
        while request := self._next():
            try:
                self._call(request)
            except Exception as error:
                if not isinstance(error, HlqError):
                    log.exception("A fault in hlq while asking the LLM.")
                self._pause(request, error)
            finally:
                with self._state:
                    self._in_flight.discard(request.key)
                    self.changes += 1
                    self._state.notify_all()

    def _next(self) -> Request | None:
        with self._state:
            while self._waiting and not self.talks_nonsense:
                if (pause := self._paused_until - time.monotonic()) > 0:
                    self._state.wait(min(pause, MAX_PAUSE_SECONDS))
                    continue
                request = self._waiting.popleft()
                if request.key not in self._answers and request.key not in self._in_flight:
                    self._in_flight.add(request.key)
                    return request
            self._workers -= 1
            return None

    def _call(self, request: Request) -> None:
        replies, data = self.prompt.replies, request.item.data
        try:
            messages = self.prompt.messages(request.item, request.examples)
        except Unusable:
            return self._keep(request.key, NO_ADVICE)
        if not self.calls.begin(request.key, self._budget):
            return self.stop()
        try:
            reply = self._chat.reply(messages, replies.schema(data))
        except NoReply:
            self._keep(request.key, NO_ADVICE)
            raise
        except HlqError:
            self.calls.cancel(request.key)
            raise
        advice = Advice(replies.label_in(reply.text, data), reply.probability)
        self.calls.finish(request.key, advice, reply.tokens)
        self.failure, self._failures = "", 0
        return self._keep(request.key, advice)

    def _keep(self, key: Key, advice: Advice) -> None:
        with self._state:
            self._answers[key] = advice

    def _pause(self, request: Request, error: Exception) -> None:
        """Hold every call back, and try this one again after the others."""
        with self._state:
            now, is_known = time.monotonic(), isinstance(error, HlqError)
            self._failures += now >= self._paused_until  # calls that fail together count once
            seconds = error.retry_after if isinstance(error, Busy) else None
            seconds = seconds or min(2 ** min(self._failures, 10), MAX_PAUSE_SECONDS)
            self._paused_until = max(self._paused_until, now + seconds)
            self.failure = str(error) if is_known else "A fault in hlq. Its log has the details."
            if self._budget:  # else we have been stopped
                self._waiting.append(request)
