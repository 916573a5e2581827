"""JSON lines to and from the controller."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bench.serialisation import Json


class Channel:
    def __init__(self, commands: int, replies: int) -> None:
        self._commands = os.fdopen(commands, "rb")
        self._replies = os.fdopen(replies, "wb")
        self._step = "starting", False

    def redirect(self, commands: int, replies: int) -> None:
        os.dup2(commands, self._commands.fileno(), inheritable=False)
        os.dup2(replies, self._replies.fileno(), inheritable=False)

    def receive(self) -> Json:
        """The next command. Exits when the controller is gone."""
        while line := self._commands.readline():
            try:
                return dict(json.loads(line))
            except (ValueError, TypeError):
                continue  # the tail of a command that a child died reading
        os._exit(0)

    def send(self, **message: Any) -> None:
        # The first newline ends whatever a dying child left half written.
        self._replies.write(b"\n" + json.dumps(message).encode() + b"\n")
        self._replies.flush()

    def step(self, doing: str, may_be_slow: bool = False) -> None:
        """Says what is about to run, which restarts the case's time limit and explains a crash.

        A patient step is the harness's own work, which a short `timeout` must not cut off.
        """
        self._step = doing, may_be_slow
        self.send(step=doing, may_be_slow=may_be_slow)

    @contextmanager
    def slow_step(self, doing: str) -> Iterator[None]:
        """A step within another, whose time limit starts again after it."""
        outer = self._step
        self.step(doing, may_be_slow=True)
        try:
            yield
        finally:
            self.step(*outer)
