"""The process that runs a submission. Nothing in here is trusted once its code has loaded."""

import faulthandler
import os
import signal
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from grader.assignment.parts import Check
from grader.assignment.public import Assignment
from grader.model import wire
from grader.sandbox.loader import Code, Loader, Patch
from grader.sandbox.removed import restore_removed
from grader.sandbox.runner import Blocked, Unservable, attempt, observe
from grader.sandbox.trying import Trier


class Held(NamedTuple):
    """Something that a served function returned and the trusted side keeps, such as a cache."""

    number: int


class Channel:
    """The child's end. Replies go out at once, so that a crash loses none, but quietly:
    waking the other side for each would cost more than most checks do."""

    def __init__(self, requests: int, replies: int, bell: int | None = None) -> None:
        self.requests, self.replies = open(requests, "rb"), open(replies, "wb")  # noqa: SIM115
        self._bell, self._unheard = bell, False

    def send(self, message: dict[str, Any]) -> None:
        self.replies.write(wire.encode(message))
        self.replies.flush()
        self._unheard = True

    def receive(self) -> dict[str, Any]:
        if self._bell is not None and self._unheard:
            os.write(self._bell, (1).to_bytes(8, sys.byteorder))
        self._unheard = False
        return wire.decode(self.requests.readline())


class Child:
    def __init__(self, assignment: Assignment, channel: Channel, job: dict[str, Any]) -> None:
        self.assignment, self.channel, self.job = assignment, channel, job
        self.loader = self._loader({})
        self.stand_ins: list[list[str]] = [[], [], []]
        self.trier: Trier | None = None
        self.removed: dict[str, list[Any]] = {}  # the first use of each name that numpy removed

    def serve(self) -> NoReturn:
        self._settle()
        restore_removed(self.loader.sources, self.removed)
        for file in self.job["load"]:
            self._reply(partial(self._load, file))
        while True:
            request = self.channel.receive()
            if "sources" in request or request["stand_ins"] != self.stand_ins:
                self.job["sources"] |= request.get("sources", {})
                self.stand_ins = request["stand_ins"]
                self.loader = self._loader(self._patches(*self.stand_ins))
            if "search" in request:
                self._reply(partial(self._search, request))
                continue
            code = Code(self.loader, self.assignment.homes)
            checks = self.assignment.parts[request["part"]].checks
            for number, seed in request["checks"]:
                self._reply(
                    partial(self._observe, checks[number], code, seed, request["in_detail"])
                )

    def _search(self, request: dict[str, Any]) -> dict[str, Any]:
        self.trier = self.trier or Trier(self.assignment)
        return {"values": self.trier.answer(request, self.loader)}

    def _settle(self) -> None:
        # Where it was when it crashed or was stopped goes out as lines that are not JSON.
        faulthandler.enable(self.channel.replies, all_threads=False)
        if sys.platform != "win32":
            faulthandler.register(signal.SIGPROF, self.channel.replies, all_threads=False)
        warnings.simplefilter("ignore")
        sys.breakpointhook = lambda *args, **kwargs: None
        sys.dont_write_bytecode = True
        # What happens to be installed here must not decide a grade.
        sys.path[:] = [path for path in sys.path if "-packages" not in path and os.path.isabs(path)]

    def _loader(self, patches: dict[str, Patch]) -> Loader:
        sources = {**self.assignment.starter, **self.job["sources"]}
        imports = self.assignment.manifest.imports
        loader = Loader(sources, imports, patches, self.job["definitions_only"])
        loader.starter = self.assignment.starter
        # dataclasses and pickle look for a class's module in sys.modules.
        loader.on_import = lambda module: sys.modules.setdefault(module.__name__, module)
        return loader

    def _reply(self, action: Callable[[], dict[str, Any]]) -> None:
        reply = attempt(action, self.loader.sources)
        if self.removed:
            reply["removed"] = list(self.removed.values())[:20]
        try:
            self.channel.send(reply)
        except (TypeError, ValueError) as error:
            self.channel.send(
                {"failure": "crashed", "message": f"Its result is unusable: {error}."}
            )

    def _load(self, file: str) -> dict[str, Any]:
        self.loader.load(file)
        return {"values": {}, "notes": self.loader.notes[:20]}

    def _observe(self, check: Check, code: Code, seed: int, in_detail: bool) -> dict[str, Any]:
        seen = observe(check, code, seed, in_detail)
        for role, value, _ in seen.values():
            if role == "work":
                del value["inputs"]  # the judge replays the record on inputs of its own
        return {"values": {name: value for name, (_, value, _) in seen.items()}}

    def _patches(self, stalled: list[str], given: list[str], served: list[str]) -> dict[str, Patch]:
        homes = self.assignment.homes
        imports = self.assignment.manifest.imports  # labelled, or its lines would pass for theirs
        starter = Code(Loader(self.assignment.starter, imports, label="given/"), homes)
        functions: dict[str, Any] = {name: partial(_refuse, name) for name in stalled}
        functions |= {name: getattr(starter, name) for name in given}
        functions |= {name: self._served(name) for name in served}

        def patch(file: str, namespace: dict[str, Any]) -> None:
            namespace.update({name: f for name, f in functions.items() if homes[name] == file})

        return {homes[name]: partial(patch, homes[name]) for name in functions}

    def _served(self, name: str) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            return self._call_served(name, *args, **kwargs)

        call.__code__ = call.__code__.replace(co_qualname=name)  # so that a trail lists its calls
        return call

    def _call_served(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Have the trusted side run the reference's function."""
        arguments: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
        sent = [[key, _outward(value)] for key, value in arguments.items()]
        try:
            self.channel.send({"call": name, "arguments": sent})
        except TypeError:
            raise Unservable from None
        answer = self.channel.receive()
        if "error" in answer:
            raise ValueError(f"{name} cannot work with these arguments ({answer['error']})")
        for key, table in answer["tables"]:
            arguments[key].update(table)
        results = tuple(Held(r["held"]) if isinstance(r, dict) else r for r in answer["results"])
        return results if answer["tuple"] else results[0]


def _refuse(name: str, /, *args: Any, **kwargs: Any) -> NoReturn:
    raise Blocked(f"It calls `{name}`, which had to be stopped earlier.")


def _outward(value: Any) -> Any:
    if isinstance(value, Held):
        return {"held": value.number}
    if isinstance(value, dict):
        plain = (np.ndarray, np.generic, str, int, float)
        return {"table": {k: v for k, v in value.items() if isinstance(v, plain)}}
    return value


def silence_standard_streams() -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null, descriptor)
    os.close(null)
    sys.stdin = open(os.devnull)  # noqa: SIM115 - lives as long as the process
