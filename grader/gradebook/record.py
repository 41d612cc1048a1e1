"""People's decisions: the only data that a rerun cannot make again.

The record is a folder of JSON Lines files that are only ever added to. Each process writes a file
of its own, so no lock is needed, even on a shared or synced drive. A line is one action, which
holds one or more decisions. A decision names those that it replaces; two that do not know of each
other are both current, and are a conflict if they differ.
"""

import json
import os
import re
import secrets
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from grader.errors import GraderError
from grader.gradebook.outline import interned, shared

FORMAT = 1
Kind = Literal[
    "mark", "person", "correction", "noted", "rubric", "group", "price", "weight", "exported"
]
# The kinds whose subject is a student.
OF_A_STUDENT: tuple[Kind, ...] = ("mark", "person", "correction", "noted")
Value = dict[str, Any]


class Key(NamedTuple):
    """What is decided, such as ("mark", "mira", "q1") or ("price", "", "bn-wrong-axis")."""

    kind: Kind
    subject: str
    item: str = ""


class Change(NamedTuple):
    """A decision that is yet to be written."""

    key: Key
    value: Value | None  # None takes the decision back
    about: Value | None = None  # its circumstances, such as the work that a mark was given for
    over: Sequence[str] | None = None  # the decisions that it replaces; by default, all current
    id: str = ""  # given where two processes may come to the same decision


@dataclass(frozen=True, slots=True)
class Action:
    id: str
    by: str
    at: str  # ISO 8601, in UTC
    via: str  # "desk", or the file that it was read from
    undoes: str
    decisions: list[Decision] = field(default_factory=list, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Decision:
    id: str
    key: Key
    value: Value | None
    about: Value
    over: tuple[str, ...]
    action: Action


class ChangedMeanwhile(GraderError):
    """Somebody else decided the same thing first."""


class Record:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.actions: dict[str, Action] = {}
        self.decisions: dict[str, Decision] = {}  # by id, in the order read
        self._history: dict[Key, list[Decision]] = {}
        self._keys: dict[str, dict[str, list[Key]]] = {}  # by kind and subject
        self._replaced: set[str] = set()
        self._bytes_read: dict[str, int] = defaultdict(int)
        self._own_file: Path | None = None
        self._known_as: Callable[[str], str] = str
        self.refresh()

    def refresh(self) -> None:
        """Read what anyone has added."""
        for path in sorted(self.folder.glob("[!.]*.jsonl")):
            if path.stat().st_size > self._bytes_read[path.name]:
                self._read(path)

    def _read(self, path: Path) -> None:
        with path.open("rb") as file:
            file.seek(self._bytes_read[path.name])
            for line in file:
                if not line.endswith(b"\n"):
                    return  # being written, or cut off by a crash before it was acknowledged
                try:
                    if line.strip():
                        self._add(json.loads(line), path)
                except ValueError, KeyError, TypeError:
                    number = path.read_bytes().count(b"\n", 0, self._bytes_read[path.name]) + 1
                    raise GraderError(
                        f"{path}, line {number}, is damaged. Restore the file, "
                        "or delete that line and make its decision again"
                    ) from None
                self._bytes_read[path.name] += len(line)

    def _add(self, line: dict[str, Any], path: Path) -> None:
        if line["format"] != FORMAT:
            raise GraderError(f"{path} was written by a later release of grader; upgrade this one")
        by, via = interned([line["by"], line["via"]])
        action = Action(line["id"], by, line["at"], via, line["undoes"])
        for it in line["decisions"]:
            if it["id"] not in self.decisions:  # a synced drive may keep two copies of a file
                key, value, about = interned(it["key"]), shared(it["value"]), interned(it["about"])
                decision = Decision(it["id"], Key(*key), value, about, tuple(it["over"]), action)
                action.decisions.append(decision)
        for decision in action.decisions:
            self.actions[action.id] = action
            self.decisions[decision.id] = decision
            self._replaced.update(decision.over)
            self._index(decision)

    def _index(self, decision: Decision) -> None:
        key = self.key_of(decision)
        if key in self._history:
            insort(self._history[key], decision, key=lambda it: (it.action.at, it.id))
        else:
            self._history[key] = [decision]
            self._keys.setdefault(key.kind, {}).setdefault(key.subject, []).append(key)

    def follow_names(self, known_as: Callable[[str], str]) -> None:
        """File each student's decisions under the name that they go by now."""
        self._known_as, self._history, self._keys = known_as, {}, {}
        for decision in self.decisions.values():
            self._index(decision)

    def key_of(self, decision: Decision) -> Key:
        kind, subject, item = decision.key
        now = self._known_as(subject) if kind in OF_A_STUDENT else subject
        return decision.key if now == subject else Key(kind, now, item)

    def subjects(self, kind: Kind) -> list[str]:
        return list(self._keys.get(kind, {}))

    def keys(self, kind: Kind, subject: str = "") -> list[Key]:
        return self._keys.get(kind, {}).get(subject, [])

    def history(self, key: Key) -> list[Decision]:
        """Oldest first."""
        return self._history.get(key, [])

    def current(self, key: Key) -> list[Decision]:
        return [decision for decision in self.history(key) if decision.id not in self._replaced]

    def version(self, key: Key) -> str:
        """Changes whenever the key is decided again."""
        return ".".join(decision.id for decision in self.current(key))

    def rivals(self, key: Key) -> list[Decision]:
        """The current decisions if they differ, else none."""
        current = self.current(key)
        return current if any(it.value != current[0].value for it in current) else []

    def value(self, key: Key) -> Value | None:
        """Of rivals, the latest: callers must hold back what rests on it."""
        current = self.current(key)
        return current[-1].value if current else None

    def write(self, changes: Iterable[Change], by: str, via: str, undoes: str = "") -> None:
        """All or nothing, and on disk when it returns."""
        decisions = [
            {
                "id": change.id or new_id(),
                "key": change.key,
                "value": change.value,
                "about": change.about or {},
                "over": [it.id for it in self.current(change.key)]
                if change.over is None
                else list(change.over),
            }
            for change in changes
        ]
        if not decisions:
            return
        at = datetime.now(UTC).isoformat(timespec="microseconds")
        line = {"format": FORMAT, "id": new_id(), "by": by, "at": at, "via": via, "undoes": undoes}
        # If this write fails halfway, the next goes to a new file.
        path, self._own_file = self._own_file or self._new_file(by), None
        with path.open("ab") as file:
            file.write(json.dumps(line | {"decisions": decisions}).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self._own_file = path
        self._read(path)

    def _new_file(self, by: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        name = re.sub(r"[^A-Za-z0-9]+", "-", by)[:30].strip("-")
        return self.folder / f"{datetime.now(UTC):%Y-%m-%d}-{name}-{new_id()}.jsonl"

    def undone(self) -> set[str]:
        return {action.undoes for action in self.actions.values() if action.undoes}

    def undo(self, action: Action, by: str, sparing: Collection[Key] = ()) -> None:
        """Decide again what held before the action, unless that would overrule a later one."""
        made: Mapping[Key, list[Decision]] = defaultdict(list)
        for decision in action.decisions:
            if decision.key not in sparing:
                made[self.key_of(decision)].append(decision)
        changes = []
        for key, decisions in made.items():
            values = [decision.value for decision in decisions]
            own = [it.id for it in self.current(key) if it.value in values]
            if not own:
                who = self.current(key)[-1].action.by
                raise ChangedMeanwhile(
                    f"{who} has changed that since. Undo the later change first."
                )
            before = [self.decisions[id] for id in decisions[0].over if id in self.decisions]
            others = [it for it in self.current(key) if it.id not in own]
            for earlier in before or others:
                over = own if before else None
                changes.append(Change(key, earlier.value, earlier.about, over))
            if not before and not others:
                changes.append(Change(key, None, over=own))
        self.write(changes, by, "desk", undoes=action.id)


def new_id() -> str:
    return secrets.token_hex(6)
