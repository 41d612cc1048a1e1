"""Slips that only other styles of solution have room for: records, stacks, slices and helpers."""

import pytest
from support import lost, pointed_at, solution

FORWARD, BACKWARD, ALT = "batchnorm_forward", "batchnorm_backward", "batchnorm_backward_alt"
LAYER_FORWARD = "layernorm_forward"
NAMES = "mean, centered, var, std, x_hat, gamma"
PACKED, UNPACKED = f"cache = ({NAMES})", f"{NAMES} = cache"


def cached(packed, unpacked, declaration=""):
    return [
        ("import numpy as np\n", f"import numpy as np\n{declaration}\n"),
        (FORWARD, PACKED, f"cache = {packed}"),
        (BACKWARD, UNPACKED, f"centered, std, x_hat, gamma = {unpacked}"),
        (ALT, UNPACKED, f"centered, std, x_hat, gamma = {unpacked}"),
    ]


FIELDS = "cache.centered, cache.std, cache.x_hat, cache.gamma"
AS_A_DICT = "dict(centered=centered, std=std, x_hat=x_hat, gamma=gamma)"
IN_A_DICT = cached(
    AS_A_DICT,
    'cache["centered"], cache["std"], cache["x_hat"], cache["gamma"]',
)
IN_A_NAMED_TUPLE = cached(
    "Kept(centered, std, x_hat, gamma)",
    FIELDS,
    'import collections\nKept = collections.namedtuple("Kept", "centered std x_hat gamma")',
)
IN_AN_OBJECT = cached(
    "Kept(centered, std, x_hat, gamma)",
    FIELDS,
    "import dataclasses\n@dataclasses.dataclass\nclass Kept:\n"
    "    centered: object\n    std: object\n    x_hat: object\n    gamma: object",
)
ON_A_STACK = [
    ("h, caches = X, {}", "h, caches, stack = X, {}, []"),
    ('h, caches["relu", i] = relu_forward(h)', "h, c = relu_forward(h); stack.append(c)"),
    ('caches["relu", i]', "stack.pop()"),
    (
        'h, caches["affine", i] = affine_forward(h, params[f"W{i}"], params[f"b{i}"])',
        'h, c = affine_forward(h, params[f"W{i}"], params[f"b{i}"])\n            stack.append(c)',
    ),
    ('caches["affine", i]', "stack.pop()"),
]
IN_A_HELPER = [
    (
        "import numpy as np\n",
        "import numpy as np\ndef centre(a):\n    b = a - a.mean(0); return b\n",
    ),
    (FORWARD, "centered = x - mean", "centered = centre(x)"),
]
WITH_MEANS = [(ALT, "x_hat * (dgamma / N)", "x_hat * (dout * x_hat).mean(axis=0)")]
WITH_A_TOTAL = [
    ("loss, grads = 0.0, {}", "loss, grads, total = 0.0, {}, 0.0"),
    ("loss += 0.5 * self.reg * (params[name] ** 2).sum()", "total += (params[name] ** 2).sum()"),
    (
        "+= self.reg * params[name]\n",
        "+= self.reg * params[name]\n        loss += total / 2 * self.reg\n",
    ),
]
IN_ROWS = [
    ("h, caches = X, {}", "h, caches = X, {}\n        rows = [[0] for _ in range(last)]"),
    *[('caches["relu", i]', "rows[i][0]")] * 2,
]
BY_ELEMENT = [
    (
        BACKWARD,
        "dx = dcentered + np.ones_like(dout) * dmean / N",
        "dx = np.zeros((N, D))\n    for i in range(N):\n        for j in range(D):\n"
        "            dx[i, j] = dcentered[i, j]\n            dx[i, j] += dmean[j] / N",
    )
]
IN_LISTS = "W, b = ({i: params[k + str(i)] for i in range(1, last + 1)} for k in 'Wb')"
EITHER = "normalization == 'batchnorm' or normalization == 'layernorm'"
# The style, the slip in it, and the part that pays.
SLIPS = {
    "another variable under a key": (IN_A_DICT, (FORWARD, "std=std", "std=running_var"), BACKWARD),
    "a field that does not exist": (IN_A_NAMED_TUPLE, (ALT, "cache.std", "cache.sigma"), ALT),
    "another field": (IN_AN_OBJECT, (ALT, "cache.x_hat", "cache.centered"), ALT),
    "fields out of order": (
        IN_A_NAMED_TUPLE,
        (FORWARD, "Kept(centered, std, x_hat,", "Kept(x_hat, std, centered,"),
        BACKWARD,
    ),
    "the wrong end of a cache": (
        [(ALT, UNPACKED, "std, x_hat, gamma = cache[3:]")],
        (ALT, "cache[3:]", "cache[:3]"),
        ALT,
    ),
    "a colon too few": (
        [("reversed(range(1, last))", "list(range(1, last))[::-1]")],
        ("[::-1]", "[:-1]"),
        "fc_plain",
    ),
    "a cache that is not pushed": (
        ON_A_STACK,
        ("relu_forward(h); stack.append(c)", "relu_forward(h)"),
        "fc_plain",
    ),
    "no return": (IN_A_HELPER, ("a.mean(0); return b", "a.mean(0)"), FORWARD),
    "a mean of the last factor alone": (
        WITH_MEANS,
        (ALT, "(dout * x_hat).mean", "dout * x_hat.mean"),
        ALT,
    ),
    "or, with nothing compared": (
        [
            (
                "if normalization and i < self.num_layers:",
                f"if i < self.num_layers and ({EITHER}):",
            )
        ],
        ("or normalization == 'layernorm'", "or 'layernorm'"),
        "fc_plain",
    ),
    "Java's length": ([], (ALT, "N, D = dout.shape", "N = dout.length"), ALT),
    "no such function": ([], (ALT, "N, D = dout.shape", "N = np.rows(dout, all=1)"), ALT),
    "a method that is not called": ([], (FORWARD, "x.mean(axis=0)", "x.mean"), FORWARD),
    "a comma in a formula": ([], (ALT, "dout - dbeta / N", "dout, - dbeta / N"), ALT),
    "a line that was to continue": (
        [],
        (BACKWARD, "dx = dcentered + np", "dx = dcentered; + np"),
        BACKWARD,
    ),
    "a tuple of one": (
        [("[input_dim, *hidden_dims, num_classes]", "(input_dim,) + (*hidden_dims, num_classes)")],
        ("(input_dim,) +", "(input_dim) +"),
        "fc_plain",
    ),
    "one list for all the layers": (
        IN_ROWS,
        ("[[0] for _ in range(last)]", "[[0]] * last"),
        "fc_plain",
    ),
    "elif for if": (
        [],
        ("if self.use_dropout:\n                h,", "elif self.use_dropout:\n                h,"),
        "fc_plain",
    ),
    "MATLAB's product": ([], (FORWARD, "gamma * x_hat", "gamma .* x_hat"), FORWARD),
    "another count in a loop": (BY_ELEMENT, (BACKWARD, "dmean[j] / N", "dmean[j] / D"), BACKWARD),
    "PyTorch's pow": ([], (BACKWARD, "std**2", "std.pow(2)"), BACKWARD),
    "a function in another place": ([], ("np.random.randn", "np.randn"), "fc_plain"),
    "a list that is not spread": ([], ("*hidden_dims, num", "hidden_dims, num"), "fc_plain"),
    "range of a list": ([], ("in range(1, self.num_layers + 1)", "in range(1, dims)"), "fc_plain"),
    "a list for a dict": ([], ("h, caches = X, {}", "h, caches = X, []"), "fc_plain"),
    "append's result": (
        [],
        ("[input_dim, *hidden_dims, num_classes]", "[input_dim, *hidden_dims].append(num_classes)"),
        "fc_plain",
    ),
    "a minus from a page": ([], (ALT, "dout - dbeta", "dout \u2212 dbeta"), ALT),
    "an argument that its twin has": (
        [
            (LAYER_FORWARD, "x.mean(axis=1, keepdims=True)", "np.expand_dims(x.mean(1), axis=1)"),
            (
                LAYER_FORWARD,
                "(centered**2).mean(axis=1, keepdims=True)",
                "np.expand_dims(x.var(1), axis=1)",
            ),
        ],
        (LAYER_FORWARD, "(x.var(1), axis=1)", "(x.var(1))"),
        LAYER_FORWARD,
    ),
    "a layout that another line has": (
        [
            (LAYER_FORWARD, "x.mean(axis=1, keepdims=True)", "x.mean(1).reshape(len(x), 1)"),
            (LAYER_FORWARD, "(centered**2).mean(axis=1, keepdims=True)", "x.var(1)"),
            (LAYER_FORWARD, "np.sqrt(var + eps)", "np.sqrt(var + eps).reshape(len(x), 1)"),
        ],
        (LAYER_FORWARD, "np.sqrt(var + eps).reshape(len(x), 1)", "np.sqrt(var + eps)"),
        LAYER_FORWARD,
    ),
    "one array under two names": (
        [
            (
                ALT,
                "dbeta = dout.sum(axis=0)",
                "dbeta = np.zeros(D); dgamma = np.zeros(D)\n    dbeta += dout.sum(0)",
            ),
            (ALT, "dgamma = (dout", "dgamma += (dout"),
        ],
        (ALT, "dbeta = np.zeros(D); dgamma", "dbeta = dgamma"),
        ALT,
    ),
    "a bias that the line above has": (
        [
            ("h, caches = X, {}", "h, caches = X, {}\n        " + IN_LISTS),
            (
                'h, caches["affine", i] = affine_forward(h, params[f"W{i}"], params[f"b{i}"])',
                'caches["affine", i] = h, W[i], b[i]\n            h = h @ W[i] + b[i]',
            ),
            (
                'scores, last_cache = affine_forward(h, params[f"W{last}"], params[f"b{last}"])',
                "last_cache = h, W[last], b[last]\n        scores = h @ W[last] + b[last]",
            ),
        ],
        ("h @ W[last] + b[last]", "h @ W[last]"),
        "fc_plain",
    ),
    "a result that is not turned back": (
        [
            (
                LAYER_FORWARD,
                "out = gamma * x_hat + beta",
                "out = (gamma * x_hat + beta).T; out += 0",
            ),
            (LAYER_FORWARD, PACKED, PACKED + "; out = out.T"),
        ],
        (LAYER_FORWARD, "gamma); out = out.T", "gamma)"),
        LAYER_FORWARD,
    ),
    "a sum inside an f-string": (
        [('self.params[f"W{i}"]', 'self.params[f"W{2 * i - i}"]')],
        ('f"W{2 * i - i}"', 'f"W{2 * i + i}"'),
        "fc_plain",
    ),
    "a setting left out of a total": (
        WITH_A_TOTAL,
        ("total / 2 * self.reg", "total / 2"),
        "fc_plain",
    ),
}


@pytest.mark.parametrize("name", SLIPS)
def test_it_is_proved_at_its_line_and_costs_once(grade, name):
    style, slip, part = SLIPS[name]
    assert not lost(grade(solution(*style)))
    files = solution(*style, slip)
    result = grade(files)
    (fault,) = result["faults"]
    assert (fault["part"], fault["proved"]) == (part, True)
    assert lost(result) == {part: fault["cost"]} and fault["cost"] <= 4
    assert any(slip[-1].partition("\n")[0] in line for line in pointed_at(result, files))


def test_a_dict_that_is_never_cached_is_missed_in_the_forward_pass(grade):
    result = grade(solution(*IN_A_DICT, (FORWARD, f"cache = {AS_A_DICT}", "pass")))
    (fault,) = result["faults"]
    assert fault["proved"] and fault["cost"] <= 6
    assert fault["lines"][0] < result["listings"][BACKWARD]["first_line"]


def test_a_dict_that_is_never_made_is_one_slip(grade):
    filled = "; ".join(f"cache['{key}'] = {key}" for key in ("centered", "std", "x_hat", "gamma"))
    files = solution(*IN_A_DICT, (FORWARD, f"cache = {AS_A_DICT}", filled))
    result = grade(files)
    assert lost(result) == {FORWARD: 4} and result["faults"][0]["proved"]


def test_a_backward_step_that_is_left_out_is_shown_at_its_gap(grade):
    unpacked = "            relu_cache, _ = caches['relu', i], None\n"
    dropout = "            if self.use_dropout:\n                dh = "
    files = solution(
        (dropout, unpacked + dropout),
        ('            dh = relu_backward(dh, caches["relu", i])\n', ""),
    )
    result = grade(files)
    assert lost(result) == {"fc_plain": 1.5} and result["faults"][0]["proved"]
