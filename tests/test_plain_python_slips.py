"""A beginner's slips in an assignment without numpy: each is shown at its line, once."""

import pytest
from small_assignments import make
from support import lost

SOLUTION = '''
from collections import Counter


class Node:
    def __init__(self, value):
        self.value, self.next = value, None


class Chain:
    def __init__(self):
        self.head, self.size = None, 0

    def append(self, value):
        # BEGIN SOLUTION
        node = Node(value)
        if self.head is None:
            self.head = node
        else:
            last = self.head
            while last.next is not None:
                last = last.next
            last.next = node
        self.size += 1
        # END SOLUTION

    def values(self):
        # BEGIN SOLUTION
        found = []
        node = self.head
        while node is not None:
            found.append(node.value)
            node = node.next
        return found
        # END SOLUTION


def count_words(text, shortest):
    # BEGIN SOLUTION
    counts = Counter()
    for word in text.lower().split():
        if len(word) >= shortest:
            counts[word] += 1
    return counts
    # END SOLUTION


def commonest(text, shortest):
    # BEGIN SOLUTION
    counts = count_words(text, shortest)
    return max(sorted(counts), key=counts.get)
    # END SOLUTION


def flatten(nested):
    """The numbers of a nested list."""
    # BEGIN SOLUTION
    flat = []
    for item in nested:
        flat += flatten(item) if isinstance(item, list) else [item]
    return flat
    # END SOLUTION


def halved(number, times):
    # BEGIN SOLUTION
    done = 0
    while done < times:
        number = number // 2 + number % 2
        done += 1
    return number
    # END SOLUTION


def ranked(scores):
    # BEGIN SOLUTION
    best = list(scores)
    best.sort(reverse=True)
    return best
    # END SOLUTION


def lengths(texts):
    # BEGIN SOLUTION
    seen = {}
    for word in " ".join(texts).split():
        seen[len(word)] = seen.get(len(word), 0) + 1
    return seen
    # END SOLUTION


def is_sorting_stable():
    # BEGIN SOLUTION
    return True
    # END SOLUTION


def gap(a, b):
    # BEGIN SOLUTION
    return a - b
    # END SOLUTION
'''
CHECKS = '''
from grader import Part
chain, words = Part("chain", "A chain", ["Chain"]), Part("words", "Words", ["count_words"])
top = Part("top", "The commonest", ["commonest"], needs=[words])
flat, halves = Part("flat", "Flat", ["flatten"]), Part("halves", "Halves", ["halved"])

def text(rng):
    return " ".join(rng.choice(["A", "be", "Sea", "sea", "deep", "Eel"], 30))

@chain.check(1)
def appended(code, rng):
    """It keeps the values in order."""
    made = code.Chain()
    for value in rng.randint(50, size=5).tolist():
        made.append(value)
    return {"values": made.values(), "size": made.size}

@words.check(1)
def counted(code, rng):
    """It counts the long words."""
    return {"counts": code.count_words(text(rng), 3)}

@top.check(1)
def found(code, rng):
    """It finds the commonest."""
    return {f"case {k}": code.commonest(text(rng), k) for k in range(4)}

@flat.check(1)
def flattened(code, rng):
    """It keeps the order."""
    a, b, c, d = rng.randint(50, size=4).tolist()
    return {"deep": code.flatten([a, [b, [c]], d]), "again": code.flatten([[d], a])}

small = Part("small", "Small ones", ["ranked", "lengths", "gap"])

@small.check(1)
def all_three(code, rng):
    """They sort, count and subtract."""
    numbers = rng.permutation(9).tolist()
    return {"ranked": code.ranked(numbers), "lengths": code.lengths([text(rng), text(rng)]),
            "gap": code.gap(rng.rand(3), rng.rand(3))}

claim = Part("claim", "A claim", ["is_sorting_stable"])

@claim.check(1)
def stated(code, rng):
    """It is the right answer."""
    return {"answer": code.is_sorting_stable()}

@halves.check(1)
def rounded_up(code, rng):
    """It rounds up each time."""
    return {f"case {k}": code.halved(int(rng.randint(500, 999)), k) for k in range(5)}
'''
FLATTEN = SOLUTION[SOLUTION.index("def flatten") : SOLUTION.index("    return flat")]
WITH_A_DEFAULT = '''def flatten(nested, flat=[]):
    """The numbers of a nested list."""
    for item in nested:
        flatten(item, flat) if isinstance(item, list) else flat.append(item)
'''
# The right text, the slip, and words of the line that is shown first.
SLIPS = {
    "no return after a loop": ("    return counts\n", "", "counts[word] += 1"),
    "print for return": ("return found", "print(found)", "print(found)"),
    "a line of imports is lost": ("from collections import Counter\n", "", "Counter()"),
    "a misnamed function": ("count_words", "countwords", "def countwords"),
    "a default that all calls share": (FLATTEN, WITH_A_DEFAULT, "flat=[]"),
    "a method is not called": (".lower()", ".lower", "text.lower."),
    "no self before a count": ("self.size += 1", "size += 1", "size += 1"),
    "no self in a method's head": ("values(self)", "values()", "def values()"),
    "a misspelt field": ("last.next = node", "last.nxt = node", "last.nxt"),
    "a walk that never moves on": ("            node = node.next\n", "", "found.append"),
    "a misspelt __init__": ("def __init__(self):", "def _init_(self):", "def _init_"),
    "an option left at its default": ("sort(reverse=True)", "sort()", "best.sort()"),
    "what sort gives is kept": ("best.sort(", "best = best.sort(", "best = best.sort("),
    "get without a default": ("(len(word), 0)", "(len(word))", "seen.get"),
    "an entry is added to before it exists": (
        "] = seen.get(len(word), 0) + 1",
        "] += 1",
        "seen[len(word)] += 1",
    ),
    "texts joined without a space": ('" ".join(texts)', '"".join(texts)', '"".join'),
    "one sign of a function of one line": ("return a - b", "return a + b", "a + b"),
    "one equals sign in a condition": (
        "if self.head is None",
        "if self.head = None",
        "if self.head",
    ),
    "a count that only the loop's head reads": ("        done += 1\n", "", "number = number"),
}


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    parts = ["chain", "words", "top", "flat", "halves", "small", "claim"]
    return make(tmp_path_factory.mktemp("course"), SOLUTION, CHECKS, parts)


@pytest.mark.parametrize("name", SLIPS)
def test_it_is_proved_at_its_line_and_costs_once(grade, name):
    right, slip, words = SLIPS[name]
    result, lines = grade((right, slip))
    (fault,) = result["faults"]
    assert fault["proved"] and sum(lost(result).values()) == fault["cost"] <= 4
    assert words in lines[0]


@pytest.mark.parametrize("stated", ["return False", "return STABLE\nSTABLE = False"])
def test_a_wrong_answer_that_is_only_stated_is_no_slip(grade, stated):
    assert lost(grade(("return True", stated))[0]) == {"claim": 10}
