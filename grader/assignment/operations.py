"""The numpy calls that can be replayed: how large each may get, and what it cost."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

# Free where the result is a view, and otherwise one pass.
VIEWS = """
    reshape transpose matrix_transpose swapaxes moveaxis rollaxis squeeze expand_dims ravel flip
    fliplr flipud rot90 diagonal real imag broadcast_to broadcast_arrays atleast_1d atleast_2d
    atleast_3d array asarray asanyarray ascontiguousarray asfortranarray asarray_chkfinite require
    astype view unstack
"""
# No larger than their operands broadcast together.
PLAIN = """
    sum mean average prod max min amax amin ptp any all argmax argmin count_nonzero trace median
    var std norm vector_norm nansum nanmean nanprod nanmax nanmin nanvar nanstd nanmedian cumsum
    cumprod cumulative_sum cumulative_prod nancumsum where clip roll fix isclose conj
    nan_to_num copy copyto flatten fill putmask place fill_diagonal sort argsort compress extract
    concatenate stack vstack hstack dstack column_stack append
"""
# No larger than the product of their operands' sizes.
PAIRED = """
    __getitem__ __setitem__ take take_along_axis put put_along_axis outer kron convolve correlate
    delete searchsorted cross
"""
# The same, times every number that they are given; and the square of that.
SIZED = """
    zeros ones empty full zeros_like ones_like empty_like full_like tile repeat resize
    round around split array_split hsplit vsplit
"""
SQUARED = "eye identity diag diagflat triu tril cov corrcoef"
PRODUCTS = "dot vdot inner matmul vecdot matvec vecmat tensordot einsum"
KINDS = {
    name: names
    for names in (VIEWS, PLAIN, PAIRED, SIZED, SQUARED, PRODUCTS)
    for name in names.split()
}
_UFUNC_METHODS = {"": PLAIN, "reduce": PLAIN, "accumulate": PLAIN}
_UFUNC_METHODS |= {"outer": PAIRED, "at": PAIRED, "reduceat": PAIRED}
# Passes that one call makes, where that is not one.
_PASSES = {"var": 4, "std": 4, "nanvar": 4, "nanstd": 4, "norm": 2, "vector_norm": 2}
_PASSES |= {"empty": 0, "empty_like": 0}
_WORDS = re.compile(r"[CFAK]|no|equiv|safe|same_kind|unsafe|raise|clip|greedy|optimal|fro")
_SUBSCRIPTS = re.compile(r"[A-Za-z,. ]{1,60}(->[A-Za-z. ]{0,20})?")
_OBJECT = 1000  # making a Python object takes about as long as this many elements
_TEXT = 16  # and a number takes this many times the room as text
Arguments = list[Any]
Keywords = dict[str, Any]


def kind_of(name: str) -> str | None:
    """A name is a function's (`sum`), a method's (`.sum`) or a ufunc's (`add`, `add.reduce`)."""
    if name == ".resize":
        return None  # it frees memory that views may still use
    if name.removeprefix(".") in KINDS:
        return KINDS[name.removeprefix(".")]
    first, _, method = name.partition(".")
    ufunc = vars(np).get(first)
    if isinstance(ufunc, np.ufunc) and not ufunc.signature:
        return _UFUNC_METHODS.get(method)
    return None


def harmless_text(name: str, text: str) -> bool:
    """Other text might name a type of Python objects, or of any size."""
    if name == "einsum" and ("," in text or "->" in text):
        return bool(_SUBSCRIPTS.fullmatch(text))
    return bool(_WORDS.fullmatch(text))


def function_of(name: str) -> Callable[..., Any]:
    """Only for a name that has a kind."""
    first, _, method = name.partition(".")
    if not first:
        return lambda array, *rest, **more: getattr(np.asarray(array), method)(*rest, **more)
    function: Callable[..., Any] = getattr(np, first, None) or getattr(np.linalg, first)
    return getattr(function, method) if method else function


def leaves(value: Any) -> list[Any]:
    if isinstance(value, tuple | list):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def extent(value: Any) -> int:
    """Its number of elements, were no axis empty: summing over one brings the others back."""
    if isinstance(value, tuple | list):
        return sum(map(extent, value))
    if isinstance(value, np.ndarray):
        return value.size or math.prod(max(length, 1) for length in value.shape)
    return 1


def bound(name: str, args: Arguments, kwargs: Keywords) -> float:
    """The most elements that a call could touch, found without making it."""
    elements = _most_elements(name, args, kwargs)
    if name != "einsum" and any(isinstance(value, str) for value in [*args, *kwargs.values()]):
        return _TEXT * elements  # it may make an array of text
    return elements


def _most_elements(name: str, args: Arguments, kwargs: Keywords) -> float:
    kind, operands = kind_of(name), [*args, *kwargs.values()]
    if name == "einsum":
        # Choosing an order for its operands takes factorial time.
        return _einsum_multiplications(args) + _OBJECT * math.factorial(len(args) - 1)
    if pieces := _pieces(name, args, kwargs):
        return _OBJECT * pieces + _broadcast_size(operands[:1])
    if kind is PRODUCTS:
        return extent(args[0]) * extent(args[1]) / _summed_length(name, args, kwargs)
    if kind is VIEWS or kind is PLAIN:
        return _broadcast_size(operands)
    if name.endswith("item__") and isinstance(args[1], tuple):
        operands = [args[0], *args[1], *args[2:]]
    size = float(math.prod(max(extent(operand), 1) for operand in operands))
    if kind is PAIRED:
        return size
    for leaf in leaves(operands):
        if isinstance(leaf, int | float | np.number | np.ndarray):
            array = np.asarray(leaf)
            if array.size == 1 or array.dtype.kind != "f":  # it could be a count
                size *= float(np.prod(np.fmax(np.abs(array.astype(float)), 1)))
    return size * size if kind is SQUARED else size


def cost(name: str, args: Arguments, kwargs: Keywords, result: Any) -> int:
    """The elements that a call touched; for a product, its multiplications."""
    kind, bare = kind_of(name), name.removeprefix(".")
    operands = [*args, *kwargs.values()]
    if name == "einsum":
        return _einsum_multiplications(args)
    if kind is PRODUCTS:
        return extent(result) * _summed_length(name, args, kwargs)
    if kind is VIEWS or bare == "__getitem__" or bare.endswith("split"):
        given = [leaf for leaf in leaves(operands) if isinstance(leaf, np.ndarray)]
        copies = [a for a in leaves(result) if not any(np.may_share_memory(a, b) for b in given)]
        return extent(copies)
    if bare in ("convolve", "correlate"):
        return extent(args[0]) * extent(args[1])
    passes = min(args[0].shape) if bare in ("cov", "corrcoef") else _PASSES.get(bare, 1)
    return int(passes * max(map(extent, [*operands, result])))


def _pieces(name: str, args: Arguments, kwargs: Keywords) -> int:
    """How many arrays a call takes one array apart into, if it does."""
    if name.endswith("split"):
        sections = args[1] if len(args) > 1 else kwargs["indices_or_sections"]
        return (abs(int(sections)) if np.ndim(sections) == 0 else len(sections)) + 1
    if name.endswith("stack") or name == "concatenate":
        return max(args[0].shape, default=0) if isinstance(args[0], np.ndarray) else 0
    return 0


def _shape(value: Any) -> tuple[int, ...]:
    if isinstance(value, tuple | list):
        return (len(value), *_widest([_shape(item) for item in value]))
    return value.shape if isinstance(value, np.ndarray) else ()


def _widest(shapes: list[tuple[int, ...]]) -> list[int]:
    """The shape that they broadcast to, or would if the longer axis always won."""
    lengths = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis in range(-len(shape), 0):
            lengths[axis] = max(lengths[axis], shape[axis])
    return lengths


def _broadcast_size(operands: Arguments) -> int:
    return math.prod(_widest([_shape(operand) for operand in operands]))


def _summed_length(name: str, args: Arguments, kwargs: Keywords) -> int:
    """How many multiplications make one element of a product."""
    left, right = _shape(args[0]), _shape(args[1])
    if not left or not right:
        return 1
    if name == "vdot":
        return extent(args[0])
    axes = [kwargs.get("axis", -1)]
    if name == "tensordot":
        given: Any = kwargs.get("axes", args[2] if len(args) > 2 else 2)
        last_first = list(reversed(range(len(left))))
        axes = last_first[: max(given, 0)] if isinstance(given, int) else leaves(given[0])
    elif "axes" in kwargs:
        raise TypeError("its axes could be any")
    return math.prod(max(left[axis], 1) for axis in axes)


def _einsum_multiplications(args: Arguments) -> int:
    terms: list[list[Any]]
    if isinstance(args[0], str):
        subscripts = args[0].partition("->")[0].replace(" ", "").replace("...", ".")
        terms = [[... if c == "." else c for c in term] for term in subscripts.split(",")]
        arrays = args[1:]
    else:
        terms, arrays = args[1::2], args[0:-1:2]  # einsum(a, [0, 1], b, [0, 1], [1])
    lengths: dict[Any, int] = {}
    for term, array in zip(terms, arrays, strict=True):
        shape, labels = _shape(array), list(term)
        if ... in labels:
            at = labels.index(...)
            labels[at : at + 1] = range(len(labels) - 1 - len(shape), 0)
        for label, length in zip(labels, shape, strict=True):
            lengths[label] = max(lengths.get(label, 1), length)
    return math.prod(lengths.values()) * max(len(terms) - 1, 1)
