"""Each system's rules for an import, as its source or its manual gives them.

Each takes the upload's path, asserts that the system would accept it, and returns the grades
that it would record, by the system's own key.
"""

import csv
import io
import re


def _table(path):
    """Every system's default: UTF-8, commas, and the header in the first row."""
    header, *rows = csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline=""))
    assert all(len(row) == len(header) for row in rows)
    return header, rows


def _points(cell):
    assert re.fullmatch(r"\d+([.,]\d+)?", cell), "a blank is a change, and thousands are misread"
    return float(cell.replace(",", "."))


def canvas(path, title):
    header, rows = _table(path)
    assert header in (
        ["Student", "ID", "Section", title],
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", title],
    )
    assert all(row[1].isdecimal() for row in rows), "Points Possible would set the maximum"
    return {row[1]: _points(row[-1]) for row in rows}


def moodle(path, titles=("Identifier", "Grade", "Last modified (grade)"), prefix="Participant "):
    header, rows = _table(path)
    identifier, grade, _modified = map(header.index, titles)
    grades = {}
    for row in rows:
        assert row[identifier].startswith(prefix)
        assert _points(row[grade]) <= _points(row[grade + 1]) and row[grade + 2] in ("Yes", "Ja")
        grades[row[identifier].removeprefix(prefix)] = _points(row[grade])
    return grades


def blackboard(path, column_id):
    header, rows = _table(path)
    (column,) = (at for at, title in enumerate(header) if "|" in title)
    assert header[column].endswith(f"|{column_id}"), "without its id, a text column is made"
    return {row[header.index("Username")]: _points(row[column]) for row in rows}


def brightspace(path, item):
    header, rows = _table(path)
    assert header[:-2] in (["OrgDefinedId"], ["Username"], ["OrgDefinedId", "Username"])
    assert header[-2:] == [f"{item} Points Grade", "End-of-Line Indicator"]
    assert all(row[-1] == "#" for row in rows)
    return {row[0].removeprefix("#"): _points(row[-2]) for row in rows}
