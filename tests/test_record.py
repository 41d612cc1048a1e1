"""The record of decisions: several writers, crashes, and undoing."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.errors import GraderError
from grader.gradebook.record import Change, ChangedMeanwhile, Key, Record

KEY = Key("mark", "mira", "q1")
quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def give(record, points, by="ann", key=KEY):
    record.write([Change(key, {"points": points})], by, "desk")
    return list(record.actions.values())[-1]


def points(record, key=KEY):
    return {decision.value and decision.value["points"] for decision in record.current(key)}


@quick
@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["read", "q1", "q2"])), max_size=20))
def test_a_decision_stands_until_somebody_who_saw_it_decides_again(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("record")
    writers, made, replaced = [Record(folder) for _ in range(3)], set(), set()
    seen = [set(), set(), set()]
    for number, (who, step) in enumerate(steps):
        if step == "read":
            writers[who].refresh()
            seen[who] = set(made)
        else:
            give(writers[who], number, key=Key("mark", "mira", step))
            replaced |= {decision for decision in seen[who] if decision[0] == step}
            made.add((step, number))
            seen[who].add((step, number))
    for record in [*writers, Record(folder)]:
        record.refresh()
        standing = {(q, n) for q in ("q1", "q2") for n in points(record, Key("mark", "mira", q))}
        assert standing == made - replaced


def test_a_file_cut_anywhere_keeps_every_whole_action(tmp_path):
    record = Record(tmp_path)
    for number in range(3):
        give(record, number)
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    for end in range(0, len(whole), 7):
        path.write_bytes(whole[:end])
        assert len(Record(tmp_path).actions) == whole[:end].count(b"\n")
    give(Record(tmp_path), 9)
    assert points(Record(tmp_path)) == {9}


def test_a_synced_drives_second_copy_changes_nothing(tmp_path):
    give(Record(tmp_path), 1)
    shutil.copy(next(tmp_path.iterdir()), tmp_path / "ann (conflicted copy).jsonl")
    assert len(Record(tmp_path).history(KEY)) == 1


@pytest.mark.parametrize(
    ("line", "message"), [("{oops", "line 2, is damaged"), ('{"format": 2}', "later release")]
)
def test_a_line_that_cannot_be_read_is_never_passed_over(tmp_path, line, message):
    give(Record(tmp_path), 1)
    with next(tmp_path.iterdir()).open("a") as file:
        print(line, file=file)
    with pytest.raises(GraderError, match=message):
        Record(tmp_path)


def test_undo_goes_back_step_by_step_and_never_over_a_later_decision(tmp_path):
    record = Record(tmp_path)
    first, second = give(record, 1), give(record, 2, "bob")
    with pytest.raises(ChangedMeanwhile, match="bob"):
        record.undo(first, "ann")
    record.undo(second, "ann")
    assert points(record) == {1}
    record.undo(first, "ann")
    assert points(Record(tmp_path)) == {None} and len(record.history(KEY)) == 4


def test_undoing_one_side_ends_a_conflict_and_undoing_a_settlement_brings_it_back(tmp_path):
    ann, bob = Record(tmp_path), Record(tmp_path)
    mine, _ = give(ann, 1), give(bob, 2, "bob")
    ann.refresh()
    ann.undo(give(ann, 3), "ann")
    assert points(ann) == {1, 2} and ann.rivals(KEY)
    ann.undo(mine, "ann")
    assert points(ann) == {2} and not ann.rivals(KEY)
