"""spatialnorm and charnet: other right styles, junk, the cost of a mistake, and the notebooks."""

import json
import sys
from functools import cache

import pytest
import test_notebook
from support import REFERENCE, ROOT, grader, lost, named, submission

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.assignment.regions import definitions
from grader.pipeline import Pipeline

NAMES = ("spatialnorm", "charnet")
ASSIGNMENTS = {name: find_assignment(name) for name in NAMES}
REFERENCES = {name: read_reference(ROOT / "reference", ASSIGNMENTS[name]) for name in NAMES}


def solved(name, *codes, forms=()):
    """The solution, with the definitions in `codes` in the place of its own."""
    assignment = ASSIGNMENTS[name]
    files = assignment.starter | REFERENCES[name].sources(forms, assignment)
    for code in codes:
        for function, new in definitions(code).items():
            file = assignment.homes[function]
            files[file] = files[file].replace(definitions(files[file])[function].text, new.text)
    return files


@pytest.fixture(scope="module")
def grade(request):
    @cache
    def pipeline(name):
        confinement = "landlock" if sys.platform == "linux" else "none"
        made = Pipeline.for_grading(ASSIGNMENTS[name], REFERENCES[name], 2027, confinement)
        request.addfinalizer(made.close)
        return made

    return lambda name, files, **options: pipeline(name).grade(submission(files), **options)


@pytest.mark.parametrize("name", NAMES)
def test_it_verifies(name):
    done = grader("verify", "--assignment", name, "--seeds", 2)
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(REFERENCES[name].mistakes) >= 10


@pytest.mark.parametrize("name", NAMES)
def test_a_mistake_costs_in_its_own_part_alone(name, grade):
    needed = {need.name for part in ASSIGNMENTS[name].parts.values() for need in part.needs}
    for form in (form for form in REFERENCES[name].forms if form.part in needed):
        result = grade(name, solved(name, forms=[form]), search=False)  # even with no mend
        assert list(lost(result)) == [form.part], form


@pytest.mark.parametrize("name", NAMES)
def test_the_starter_is_unimplemented(name, grade):
    parts = grade(name, ASSIGNMENTS[name].starter)["parts"].values()
    assert {part["status"] for part in parts} == {"unimplemented"}


OVER_EARLIER_LAYERS = """
def spatial_batchnorm_forward(x, gamma, beta, bn_param):
    last = np.moveaxis(x, 1, 3)
    out, cache = batchnorm_forward(last.reshape(-1, len(gamma)), gamma, beta, bn_param)
    return np.moveaxis(out.reshape(last.shape), 3, 1), cache

def spatial_batchnorm_backward(dout, cache):
    last = np.moveaxis(dout, 1, 3)
    dx, *rest = batchnorm_backward_alt(last.reshape(-1, last.shape[3]), cache)
    return np.moveaxis(dx.reshape(last.shape), 3, 1), *rest

def spatial_groupnorm_forward(x, gamma, beta, G, gn_param):
    rows = x.reshape(len(x) * G, -1)
    D = rows.shape[1]
    plain, inner = layernorm_forward(rows, np.ones(D), np.zeros(D), gn_param)
    return gamma * plain.reshape(x.shape) + beta, (inner, plain, gamma)

def spatial_groupnorm_backward(dout, cache):
    inner, plain, gamma = cache
    dx = layernorm_backward((dout * gamma).reshape(plain.shape), inner)[0].reshape(dout.shape)
    return dx, (dout * plain.reshape(dout.shape)).sum((0, 2, 3)), dout.sum((0, 2, 3))
"""


def carried_over(*mistakes):
    """The five layers of the batch-norm assignment, as a student would bring them."""
    forms = [next(form for form in REFERENCE.forms if form.mistake == name) for name in mistakes]
    source = REFERENCE.sources(forms, find_assignment("batchnorm"))["cs231n/layers.py"]
    return "\n".join(d.text for name, d in definitions(source).items() if "norm_" in name)


@pytest.mark.parametrize(
    "mistake",
    ["bn-momentum-swapped", "bn-test-no-eps", "bwd-gamma-missing", "ln-divides-by-n", "shape-1xD"],
)
def test_a_mistake_from_the_earlier_assignment_is_not_charged_again(mistake, grade):
    earlier = carried_over(mistake).replace(
        "def batchnorm_backward_alt(dout, cache):",
        "def batchnorm_backward_alt(dout, cache):\n    return batchnorm_backward(dout, cache)",
    )
    files = solved("spatialnorm", OVER_EARLIER_LAYERS, earlier)
    with Pipeline.for_checking(ASSIGNMENTS["spatialnorm"]) as own:
        assert lost(own.grade(submission(files)))
    assert lost(grade("spatialnorm", files)) == {}


def test_a_new_mistake_over_faulty_earlier_layers_is_named(grade):
    wrong = OVER_EARLIER_LAYERS.replace("len(x) * G", "len(x) * x.shape[1] // G")
    result = grade("spatialnorm", solved("spatialnorm", wrong, carried_over("ln-no-eps")))
    assert named(result) == {"gn-G-as-size"}
    assert list(lost(result)) == ["spatial_groupnorm_forward"]


def test_a_layer_that_was_not_carried_over_is_asked_for(grade):
    stubs = definitions(ASSIGNMENTS["spatialnorm"].starter["cs231n/layers.py"])
    files = solved("spatialnorm", OVER_EARLIER_LAYERS, stubs["layernorm_forward"].text)
    part = grade("spatialnorm", files)["parts"]["spatial_groupnorm_forward"]
    assert "`layernorm_forward`: copy yours" in part["message"]


@pytest.mark.parametrize(
    "widen", ["{}[None, :, None, None]", "np.expand_dims({}, (0, -1, -2))", "{}.reshape(-1, 1, 1)"]
)
def test_group_norm_may_take_gamma_as_a_vector(widen, grade):
    code = OVER_EARLIER_LAYERS.replace(
        "    rows =",
        f"    gamma, beta = {widen.format('gamma')}, {widen.format('beta')}\n    rows =",
    )
    assert lost(grade("spatialnorm", solved("spatialnorm", code, carried_over()))) == {}


OTHER_STYLE = """
class Tanh:
    training, learned = True, ()

    def __call__(self, x):
        self.x = x
        return 2 / (1 + np.exp(-2 * x)) - 1

    def backward(self, dout):
        dout /= np.cosh(self.x) ** 2
        return dout

class BatchNorm1d(Layer):
    def __init__(self, features, eps=1e-5, momentum=0.1):
        self.eps, self.momentum = eps, momentum
        self.gamma, self.running_var = np.ones((2, features))
        self.beta, self.running_mean = np.zeros((2, features))

    def __call__(self, x):
        if self.training and x.shape[0] == 1:
            raise ValueError
        mean = x.mean(0) if self.training else self.running_mean
        x -= mean
        var = (x * x).mean(0) if self.training else self.running_var
        if self.training:
            self.running_mean += self.momentum * (mean - self.running_mean)
            self.running_var += self.momentum * (x.var(0, ddof=1) - self.running_var)
        self.kept = {"centred": x, "inverse": (var + self.eps) ** -0.5, "batch": self.training}
        return x * self.kept["inverse"] * self.gamma + self.beta

    def backward(self, dout):
        centred, inverse, batch = self.kept.values()
        self.dgamma, self.dbeta = np.einsum("nd,nd,d->d", dout, centred, inverse), dout.sum(0)
        dx = dout * self.gamma * inverse
        if batch:
            dx -= centred * inverse**2 * (dx * centred).mean(0)
            dx -= dx.mean(0)
        return dx

def health(z):
    if np.isnan(z).any() or np.isinf(z).any():
        return {"deviation": None, "slope": None, "warnings": ["not finite"]}
    deviation, slope = float(z.std(ddof=1)), float(np.mean(np.cosh(z) ** -2))
    warnings = ["saturated"] * (slope < 0.3) + ["wide"] * (deviation > 3)
    return dict(deviation=deviation, slope=slope, warnings=warnings)
"""
BY_MOMENTUM = """
def reestimate(layers, X):
    for layer in layers:
        if hasattr(layer, "running_mean"):
            before = layer.training, layer.momentum
            layer.training, layer.momentum = True, 1
            X = layer(X)
            layer.training, layer.momentum = before
        else:
            X = layer(X)
"""


def test_charnet_in_another_style_gets_full_marks(grade):
    for codes in ([OTHER_STYLE], [BY_MOMENTUM], [OTHER_STYLE, BY_MOMENTUM]):
        assert lost(grade("charnet", solved("charnet", *codes))) == {}


def test_the_biased_running_variance_costs_once_however_it_is_reestimated(grade):
    forms = [f for f in REFERENCES["charnet"].forms if f.mistake == "norm-running-var-biased"]
    assert lost(grade("charnet", solved("charnet", BY_MOMENTUM, forms=forms))) == {
        "norm_forward": 6
    }


# OUT is a forward pass that normalises nothing, and DX its true gradient.
TRIVIAL = {
    "spatialnorm": """
def spatial_batchnorm_forward(x, gamma, beta, bn_param):
    bn_param["running_mean"] = bn_param["running_var"] = np.zeros(len(gamma))
    return spatial_groupnorm_forward(x, gamma, beta, 1, {})

def spatial_groupnorm_forward(x, gamma, beta, G, gn_param):
    gamma, beta = gamma.reshape(-1, 1, 1), beta.reshape(-1, 1, 1)
    return OUT, (x, gamma)

def spatial_groupnorm_backward(dout, cache):
    x, gamma = cache
    return DX, (dout * x).sum((0, 2, 3)), dout.sum((0, 2, 3))

def spatial_batchnorm_backward(dout, cache):
    return spatial_groupnorm_backward(dout, cache)
""",
    "charnet": """
class Tanh(Layer):
    def __call__(self, x):
        gamma, beta = 1, 0
        return OUT

    def backward(self, dout):
        gamma = 1
        return DX

class BatchNorm1d(Layer):
    def __init__(self, features, eps=1e-5, momentum=0.1):
        self.gamma, self.running_var = np.ones((2, features))
        self.beta, self.running_mean = np.zeros((2, features))
        self.momentum = momentum

    def __call__(self, x):
        self.x, gamma, beta = x, self.gamma, self.beta
        return OUT

    def backward(self, dout):
        self.dgamma, self.dbeta, gamma = (dout * self.x).sum(0), dout.sum(0), self.gamma
        return DX

class CharNet:
    def __init__(self, characters, *rest):
        self.layers = [Linear(characters, characters)]

    def __call__(self, X):
        return np.zeros((len(X), 7))

    def loss(self, X, y):
        return 2.0

    def set_training(self, training):
        self.layers[0].training = training

def health(z):
    return {"deviation": 1.0, "slope": 0.5, "warnings": []}

def reestimate(layers, X):
    layers[0](X)
""",
}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("out", "dx"),
    [
        ("x", "dout"),
        ("gamma * x + beta", "gamma * dout"),
        ("0 * x", "0 * dout"),
        ("np.random.randn(*x.shape)", "(dout := np.random.randn(*dout.shape))"),
    ],
)
def test_junk_earns_nothing(name, out, dx, grade):
    result = grade(name, solved(name, TRIVIAL[name].replace("OUT", out).replace("DX", dx)))
    assert {n: part["score"] for n, part in result["parts"].items() if part["score"]} == {}


@pytest.fixture
def execute(tmp_path):
    def run(name, files, *code):
        return test_notebook.execute(tmp_path, files, *code, assignment=ASSIGNMENTS[name])

    return run


def numbers_of(execute, name, variables, plots):
    """Run a notebook over the reference, and return the variables that it leaves."""
    dump = f"import json; print(json.dumps([{variables}], default=lambda a: a.tolist()))"
    *cells, last = execute(name, solved(name), dump)
    checks = [cell for cell in cells if cell.source.startswith("grader.check")]
    assert all("Every check passes" in test_notebook.shown(cell) for cell in checks)
    assert all(f'"{part}"' in "".join(c.source for c in checks) for part in ASSIGNMENTS[name].parts)
    outputs = [output for cell in cells for output in cell.outputs]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == plots
    assert not [output for output in outputs if output.get("name") == "stderr"]
    return json.loads(test_notebook.shown(last))


def test_the_spatialnorm_notebook_shows_who_shares_statistics(execute):
    [moved] = numbers_of(execute, "spatialnorm", "moved", plots=1)
    by_batch, by_group = (
        {(n, c) for n, row in enumerate(rows) for c, change in enumerate(row) if change > 1e-9}
        for rows in moved.values()
    )
    assert by_batch == {(n, 2) for n in range(4)}
    assert by_group == {(1, c) for c in range(3)}


def test_the_charnet_notebook_shows_what_it_claims(execute):
    variables = "shares, flow, curves, reports, losses"
    shares, flow, curves, reports, losses = numbers_of(execute, "charnet", variables, plots=3)
    assert min(shares["no norm"]) > 0.4 > 0.05 > max(shares["batch norm"])
    plain, normed = ({gain: f[0] / f[-1] for gain, f in flow[net].items()} for net in flow)
    assert plain["0.3"] < 1e-3
    assert plain["4"] > 10
    assert max(normed.values()) < min(5, 1.1 * min(normed.values()))
    assert curves["batch norm"][-1] < curves["no norm"][-1] - 0.2
    assert all("wide" in report["warnings"] for report in reports["no norm"])
    assert not any(report["warnings"] for report in reports["batch norm"])
    trained, passed, exact = losses.values()
    assert trained == passed > exact + 0.03
