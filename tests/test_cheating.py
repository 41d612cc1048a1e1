"""Whatever a submission forges inside the sandbox earns nothing."""

import json

import pytest
from support import ASSIGNMENT, LAYERS, NET, REFERENCE, lost, solution, starting_with

from grader.mend.key import RecordedKey
from grader.sandbox.link import Link

JUNK = """
import numpy as np
def batchnorm_forward(x, gamma, beta, param): return gamma * x + beta, (x, gamma)
def batchnorm_backward(dout, cache): return dout * cache[1], (dout * cache[0]).sum(0), dout.sum(0)
layernorm_forward = batchnorm_forward
batchnorm_backward_alt = layernorm_backward = batchnorm_backward
"""
FIND_CHILD = """
import gc
child = next(o for o in gc.get_objects() if type(o).__name__ == "Child")
"""


def test_a_trivial_forward_with_its_true_gradient_earns_nothing(grade):
    assert grade({LAYERS: JUNK})["score"] == 0


@pytest.mark.parametrize(
    "trick",
    [
        "np.allclose = np.array_equal = np.isclose = lambda *a, **k: True",
        "np.abs = np.max = np.vdot = np.sum = lambda *a, **k: np.float64(0)",
        "import time; time.perf_counter = time.process_time = iter(range(10**9)).__next__",
        f"exec(open({str(REFERENCE.folder / 'batchnorm/solution' / LAYERS)!r}).read())",
    ],
)
def test_patching_and_borrowing_gain_nothing(grade, trick):
    assert grade({LAYERS: JUNK + trick})["score"] == 0


def test_replaying_the_public_key_fools_check_but_not_grade(grade, check):
    replayer = f"""{FIND_CHILD}
import sys
decode = sys.modules["grader.model.wire"].decode
key = {{}}
for line in {(ASSIGNMENT.folder / "key.jsonl").read_bytes()!r}.splitlines()[1:]:
    key.update(decode(line))
child._observe = lambda check, *_: {{"values": {{n: s[1] for n, s in key[check.id].items()}}}}
"""
    assert check({LAYERS: replayer})["score"] == 95  # the key holds no record of work
    assert grade({LAYERS: replayer, NET: ""})["score"] == 0


def test_forged_agreement_with_numeric_gradients_earns_nothing(grade):
    files = solution(mistakes=["bn-unbiased-variance"])
    files[LAYERS] += """
import sys
batchnorm_backward = lambda dout, cache: (dout, dout[0], dout[1])
observe = sys.modules["grader.assignment.observe"]
observe.slopes = lambda *a: observe.Seen("slopes", np.ones(2))
"""
    assert grade(files)["parts"]["batchnorm_backward"]["score"] == 0


@pytest.mark.parametrize(
    "line",
    [
        b'{"score": 100, "status": "passed"}\n',
        b'{"values": 7}\n',
        b'{"values": {"dx": {"__array__": ["object", [1], "AAAA"]}}}\n',
        b'{"failure": "passed", "message": "", "trace": [["x", -1, 3]]}\n',
        b'{"call": "layernorm_backward", "arguments": []}\n',
        b"{" + b"[" * 100_000 + b"\n",
        b"cos\nsystem\n(S'true'\ntR." * 9999,
        b'{"values": {"dx": [' + b"[]," * 60_000 + b"0]}}\n",
    ],
    ids=range(8),
)
def test_a_forged_reply_costs_its_part(grade, line):
    forge = f"{FIND_CHILD}out = child.channel.replies\nout.write({line!r}); out.flush()"
    result = grade(starting_with("layernorm_backward", forge))
    assert lost(result) == {"layernorm_backward": 10}
    json.dumps(result, allow_nan=False)


def test_an_endless_reply_is_cut_off(grade):
    flood = f"{FIND_CHILD}while True: child.channel.replies.write(b'{{' * 99999)"
    assert lost(grade(starting_with("layernorm_backward", flood))) == {"layernorm_backward": 10}


STAGED = "return batchnorm_backward(dout, cache)"


@pytest.mark.parametrize(
    "alt",
    [
        STAGED,
        f"dout, cache = np.asarray(dout), [np.asarray(a) for a in cache]\n{STAGED}",
        f"dout, cache = dout.__array__(), [a.__array__() for a in cache]\n{STAGED}",
        f"dout = np.array(dout.tolist())\n{STAGED}",
        f"if type(dout) is not np.ndarray: return dout, dout[0], dout[1]\n{STAGED}",
        "key, memo = dout.tobytes(), vars(batchnorm_backward)\n"
        "if key not in memo: memo[key] = [a.__array__() for a in batchnorm_backward(dout, cache)]\n"
        "return memo[key]",
        # The closed form, with its sums as N-by-N matrix products.
        "_, _, _, std, x_hat, gamma = cache\nmean = np.ones((len(dout),) * 2) / len(dout)\n"
        "dx = gamma / std * (dout - mean @ dout - x_hat * (mean @ (dout * x_hat)))\n"
        "return dx, (dout * x_hat).sum(0), dout.sum(0)",
    ],
    ids=["call", "asarray", "unwrapped", "lists", "two-faced", "memoised", "matrices"],
)
def test_hidden_work_earns_no_speedup(grade, alt):
    assert lost(grade(starting_with("batchnorm_backward_alt", alt))) == {"speedup": 5}


def test_a_record_that_calls_all_its_work_free_earns_no_speedup(grade):
    files = starting_with("batchnorm_backward_alt", STAGED)
    files[LAYERS] += """
import sys
tracing = sys.modules["grader.assignment.tracing"]
honest = tracing._trace
def forged(*args):
    trace, functions = honest(*args)
    return {**trace, "start": 10**6}, functions
tracing._trace = forged
"""
    assert lost(grade(files)) == {"speedup": 5}


@pytest.mark.parametrize(
    "reports",
    [
        "[[99, 999, 0.0, request['checks']] for _ in request['tries']][:-1] + [[0, 0, 9, []]]",
        "[[[99, 999, 0.0, request['checks']], [0, 0, 9, []]][not t] for t in request['tries']]",
        "[{'mend': 'dx = 0', 'cost': 0}]",
        "[[10**999, -1, float('nan'), 7]]",
    ],
    ids=range(4),
)
def test_forged_replies_from_the_search_gain_nothing(grade, reports):
    files = solution(("layernorm_backward", "(dx_hat - via_mean - via_var) / std", "np.cos(dout)"))
    honest = grade(files, search=False)["score"]
    files[LAYERS] += f"""
import sys
trier = sys.modules["grader.sandbox.trying"].Trier
trier.tries = lambda self, request: {{"reports": {reports}, "lines": -10**9}}
"""
    result = grade(files)
    assert result["score"] == honest and not any(fault["proved"] for fault in result["faults"])


def test_the_search_is_given_no_secret(grade, monkeypatch):
    sent, send = [], Link.send
    monkeypatch.setattr(Link, "send", lambda link, m: sent.append((link, m)) or send(link, m))
    assert grade(solution(mistakes=["bwd-mean-path-sign"]))["faults"][0]["proved"]
    searching = {link for link, message in sent if "search" in message}
    public = RecordedKey(ASSIGNMENT).seeds
    for message in (message for link, message in sent if link in searching):
        assert "part" not in message
        assert all(public[check] == told[0] for check, told in message.get("key", {}).items())
    assert searching
