"""One slip may be made at several places, and then takes the same edit at each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from grader.model.edit import Edit, Kind, Sources

REPEATED_UNDER = 3.6  # only a likely slip is made twice
MOST_REPEATS = 8
_IN_PHRASES = (Kind.AXIS, Kind.INDEX, Kind.SURPLUS)
_WORD = re.compile(r"[\w.]+|\S")


def difference(edit: Edit, sources: Sources) -> tuple[Kind, str, str]:
    """What an edit takes out and puts in, without the words that it leaves as they are."""
    file, start, stop, new = edit.splices[0]
    return edit.kind, *_changed_words(sources[file][start:stop], new)


@lru_cache(maxsize=4096)
def _changed_words(old: str, new: str) -> tuple[str, str]:
    taken, put = _WORD.findall(old), _WORD.findall(new)
    for end in (0, -1):
        while taken and put and taken[end] == put[end]:
            del taken[end], put[end]
    return " ".join(taken), " ".join(put)


def in_one_statement(edits: Iterable[Edit], sources: Sources) -> Iterator[Edit]:
    """Those that make the same change, made together."""
    alike: dict[tuple[str, str], list[Edit]] = defaultdict(list)
    for edit in edits:
        if edit.surprise < REPEATED_UNDER and len(edit.splices) == 1:
            file, start, end, new = edit.splices[0]
            is_in_a_phrase = edit.kind in _IN_PHRASES  # as in two different keys
            change = difference(edit, sources)[1:] if is_in_a_phrase else None
            alike[change or (sources[file][start:end], new)].append(edit)
    for group in alike.values():
        if len(group) > 1:
            yield from together(group)


def together(alike: Sequence[Edit]) -> Iterator[Edit]:
    """All of them at once, and a few of them."""
    group = _apart(sorted(alike))
    if not 1 < len(group) <= MOST_REPEATS:
        return
    chosen = [(group, 1.0)]
    if 2 < len(group) <= 4:
        chosen += [(list(pair), 2) for pair in combinations(group, 2)]
    elif len(group) > 4:
        chosen += [(group[i : i + n], 2.5) for n in (2, 3) for i in range(len(group) - n + 1)]
    for members, extra in chosen:
        splices = tuple(edit.splices[0] for edit in members)
        places = tuple(dict.fromkeys(edit.places[0] for edit in members))
        surprise = max(edit.surprise for edit in members) + extra
        yield Edit(splices, members[0].kind, surprise, places)


def _apart(edits: list[Edit]) -> list[Edit]:
    """Without those that overlap an earlier one."""
    kept: list[Edit] = []
    for edit in edits:
        last = kept[-1].splices[0] if kept else None
        if last is None or last.file != edit.splices[0].file or last.end <= edit.splices[0].start:
            kept.append(edit)
    return kept
