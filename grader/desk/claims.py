"""Who has which answer open. A claim is a file, so that desks on a shared folder see each other's.

Claims only spare double work. Should two people mark one answer after all, the record keeps both.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

LIFETIME = 150  # seconds; an open page renews its claim


class Marker(NamedTuple):
    id: str  # of one browser
    name: str


class Claims:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[str, Path] = {}  # by marker's id

    def take(self, marker: Marker, answer: str) -> Marker | None:
        """Gives whoever else has it. A marker holds one answer at a time."""
        path, text = self._folder / answer, f"{marker.id} {marker.name}"
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            holder = _holder(path)
            if holder and holder.id != marker.id:
                return holder
            with suppress(PermissionError):  # another account's, though it has run out
                path.write_text(text, encoding="utf-8")
        if self._held.get(marker.id) != path:
            self.release(marker)
        self._held[marker.id] = path
        return None

    def release(self, marker: Marker) -> None:
        path = self._held.pop(marker.id, None)
        if path and (_holder(path) or marker).id == marker.id:
            path.unlink(missing_ok=True)

    def release_all(self) -> None:
        for id in list(self._held):
            self.release(Marker(id, ""))

    def markers(self, question: str) -> set[Marker]:
        return set(filter(None, map(_holder, self._folder.glob(f"{question}-*"))))


def _holder(path: Path) -> Marker | None:
    with suppress(FileNotFoundError):
        if time.time() - path.stat().st_mtime < LIFETIME:
            id, _, name = path.read_text(encoding="utf-8", errors="replace").partition(" ")
            return Marker(id, name or "Somebody")
    return None
