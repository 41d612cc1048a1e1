"""Right solutions of batchnorm, each put together by its own random choices."""

# ruff: noqa: E501
import random
import re
from itertools import chain

from grader.assignment.public import Assignment
from grader.assignment.regions import regions

# In a template, <a|b> is a choice, $name is a variable, and SUM[x; axis] is spelt by habit.
NAMES = {
    "mean": "mean mu sample_mean batch_mean x_mean m avg mu_b",
    "var": "var sample_var batch_var x_var variance v sigma2 sigma_sq",
    "std": "std sigma sqrtvar denom x_std stddev scale sd",
    "hat": "x_hat xhat x_norm xn normalized z norm_x x_bar",
    "cen": "xmu xc centered x_centered diff x_shift x_minus_mean dev",
    "g": "dx_hat dxhat dx_norm dxn dz dnorm grad_hat upstream",
    "dvar": "dvar dv dsigma2 d_var dvariance grad_var",
    "dmean": "dmean dmu dm d_mean grad_mean d_mu",
    "dcen": "dxmu dxc dcentered d_diff ddev grad_centered",
    "i": "i l layer idx k n",
    "h": "h out a hidden act current",
    "dh": "dh dout da grad delta dcurrent",
    "dims": "dims sizes layer_dims all_dims widths shapes",
    "kept": "caches cache_list saved history memo stack",
}
COMMENTS = [
    f"# {verb} {thing}"
    for verb in ("compute", "Compute the", "calculate the", "now the", "get", "step:")
    for thing in ("mean and variance", "output", "gradients", "result", "next value", "new values")
]
FORWARD = """
N, D = x.shape
$mean = <MEAN[x; AXIS]|MEAN[x; AXIS]|SUM[x; AXIS] / COUNT|1.0 / COUNT * SUM[x; AXIS]>
$cen = x - $mean
$var = <VAR[x; AXIS]|VAR[x; AXIS]|MEAN[$cen ** 2; AXIS]|SUM[<$cen ** 2|$cen * $cen|np.square($cen)>; AXIS] / COUNT>
$std = <np.sqrt($var + eps)|np.sqrt(eps + $var)|($var + eps) ** 0.5>
$hat = <$cen / $std|(x - $mean) / $std|$cen * (1 / $std)|(x - $mean) / np.sqrt($var + eps)>
out = <gamma * $hat + beta|$hat * gamma + beta|beta + gamma * $hat>
cache = CACHE
"""
RUNNING = """
running_mean = <momentum * running_mean|running_mean * momentum> + (1 - momentum) * $mean
running_var = <momentum * running_var|running_var * momentum> + (1 - momentum) * $var
"""
TEST = """<
out = gamma * (x - running_mean) / np.sqrt(running_var + eps) + beta|
$hat = (x - running_mean) / <np.sqrt(running_var + eps)|(running_var + eps) ** 0.5>
out = <gamma * $hat + beta|$hat * gamma + beta>|
$std = np.sqrt(running_var + eps)
out = <(x - running_mean) / $std * gamma|gamma / $std * (x - running_mean)> + beta>
"""
BACKWARD = """
CACHE = cache
<N, D = dout.shape|N, D = x.shape|N, D = $hat.shape|N = dout.shape[0]; D = dout.shape[1]>
dbeta = TOTAL[dout; 0]
dgamma = TOTAL[<dout * $hat|$hat * dout>; 0]
"""
STAGED = """
$g = <dout * gamma|gamma * dout>
$dvar = <SUM[$g * $cen; AXIS] * -0.5 * <($var + eps) ** -1.5|$std ** -3|np.power($var + eps, -1.5)>|\
-0.5 * SUM[$g * <$cen|(x - $mean)>; AXIS] / <$std ** 3|($var + eps) ** 1.5>|\
SUM[-$g * $cen / <$std ** 2|($var + eps)>; AXIS] <* 0.5 / $std|/ (2 * $std)>|\
SUM[$g * <$cen|(x - $mean)> * -0.5 * <$std ** -3|($var + eps) ** (-3 / 2)>; AXIS]><
$dcen = $g / $std + <2 * $cen * $dvar / COUNT|2 / COUNT * $cen * $dvar|2 * $cen * (np.ones((N, D)) * $dvar / COUNT)>
dx = $dcen <- MEAN[$dcen; AXIS]|- SUM[$dcen; AXIS] / COUNT|+ -1 * SUM[$dcen; AXIS] * np.ones((N, D)) / COUNT>|
$dmean = <-SUM[$g / $std; AXIS]|SUM[-$g / $std; AXIS]|-SUM[$g; AXIS] / $std><| + $dvar * MEAN[-2 * $cen; AXIS]| - 2 * $dvar * SUM[$cen; AXIS] / COUNT>
dx = $g / <$std|np.sqrt($var + eps)> + <$dvar * 2 * $cen / COUNT|2.0 / COUNT * $dvar * (x - $mean)> + $dmean / COUNT>
"""
CLOSED = """<
dx = <gamma / $std|gamma * (1 / $std)> * (dout - dbeta / N - $hat * <(dgamma / N)|dgamma / N>)|
dx = <gamma / (N * $std)|(1.0 / N) * gamma / $std> * (N * dout - dbeta - $hat * dgamma)|
dx = (dout - <(dbeta + $hat * dgamma) / N|MEAN[dout; 0] - $hat * (dgamma / N)>) * (gamma / $std)>
"""
CREATE = """
$dims = <[input_dim] + list(hidden_dims) + [num_classes]|[input_dim, *hidden_dims, num_classes]>
for $i in range(<self.num_layers|len($dims) - 1|len(hidden_dims) + 1>):
    self.params[KEY[W; $i + 1]] = <weight_scale * np.random.randn($dims[$i], $dims[$i + 1])|\
np.random.normal(0, weight_scale, ($dims[$i], $dims[$i + 1]))|\
np.random.normal(scale=weight_scale, size=($dims[$i], $dims[$i + 1]))>
    self.params[KEY[b; $i + 1]] = np.zeros($dims[$i + 1])
    if <self.normalization|normalization is not None> and $i != <self.num_layers - 1|len(hidden_dims)>:
        self.params[KEY[gamma; $i + 1]] = np.ones($dims[$i + 1])
        self.params[KEY[beta; $i + 1]] = np.zeros($dims[$i + 1])
"""
SCORES = """
$h, $kept = <X|X.copy()>, {}
for $i in range(1, self.num_layers):
    $h, SLOT[fc] = affine_forward($h, self.params[KEY[W; $i]], self.params[KEY[b; $i]])
    if <self.normalization|self.normalization is not None>:
        norm = <batchnorm_forward if self.normalization == "batchnorm" else layernorm_forward|\
layernorm_forward if self.normalization == "layernorm" else batchnorm_forward>
        gamma, beta = self.params[KEY[gamma; $i]], self.params[KEY[beta; $i]]
        $h, SLOT[bn] = norm($h, gamma, beta, self.bn_params[$i - 1])
    $h, SLOT[relu] = relu_forward($h)
    if self.use_dropout:
        $h, SLOT[drop] = dropout_forward($h, self.dropout_param)
$i = self.num_layers
scores, SLOT[fc] = affine_forward($h, self.params[KEY[W; $i]], self.params[KEY[b; $i]])
"""
GRADIENTS = """
loss, $dh = softmax_loss(scores, y)
for $i in <range(self.num_layers, 0, -1)|reversed(range(1, self.num_layers + 1))>:
    if $i != self.num_layers:
        if self.use_dropout:
            $dh = dropout_backward($dh, SLOT[drop])
        $dh = relu_backward($dh, SLOT[relu])
        if <self.normalization|self.normalization is not None>:
            norm = <batchnorm_backward|batchnorm_backward_alt> if self.normalization == "batchnorm" else layernorm_backward
            $dh, grads[KEY[gamma; $i]], grads[KEY[beta; $i]] = norm($dh, SLOT[bn])
    $dh, dW, grads[KEY[b; $i]] = affine_backward($dh, SLOT[fc])
    W = self.params[KEY[W; $i]]
    grads[KEY[W; $i]] = dW + <self.reg * W|W * self.reg>
    loss += <0.5 * self.reg|self.reg / 2> * <np.sum(W * W)|np.sum(W ** 2)|np.square(W).sum()>
"""
KEYS = ('"{0}" + str({1})', 'f"{0}{{{1}}}"', '"{0}%d" % ({1})', '"{0}{{}}".format({1})')
SLOTS = ('$kept["{0}", $i]', '$kept["{0}" + str($i)]', '$kept[f"{0}_{{$i}}"]', '$kept[$i, "{0}"]')


def independent_solution(assignment: Assignment, rng: random.Random) -> dict[str, str]:
    names = {role: rng.choice(options.split()) for role, options in NAMES.items()}
    key, slot, method = rng.choice(KEYS), rng.choice(SLOTS), rng.random() < 0.35
    cache = ", ".join(rng.sample(["x", "gamma", "eps", "$mean", "$var", "$std", "$hat", "$cen"], 8))
    chattiness = rng.choice([0, 0, 0.1, 0.3])

    def reduction(match: re.Match[str]) -> str:
        name = match[1].lower().replace("total", "sum")
        axis = f"axis={match[3]}" + (", keepdims=True" if match[3] == "1" else "")
        return f"({match[2]}).{name}({axis})" if method else f"np.{name}({match[2]}, {axis})"

    def write(template: str, axis: int = 0) -> list[str]:
        text, choices = template.replace("CACHE", cache), 1
        while choices:
            text, choices = re.subn(r"<([^<>]*)>", lambda m: rng.choice(m[1].split("|")), text)
        text = text.replace("AXIS", str(axis)).replace("COUNT", "ND"[axis])
        text = re.sub(r"(SUM|TOTAL|MEAN|VAR)\[(.*?); (\d)\]", reduction, text)
        text = re.sub(r"KEY\[(\w+); (.*?)\]", lambda m: key.format(m[1], m[2]), text)
        text = re.sub(r"SLOT\[(\w+)\]", lambda m: slot.format(m[1]), text)
        lines = re.sub(r"\$(\w+)", lambda m: names[m[1]], text).strip().split("\n")
        return [f"{x}  {rng.choice(COMMENTS)}" if rng.random() < chattiness else x for x in lines]

    layers = [FORWARD + RUNNING, TEST, BACKWARD + STAGED, BACKWARD + CLOSED]
    by_example = [write(FORWARD, 1), write(BACKWARD + STAGED, 1)]
    fillings = chain(map(write, layers), by_example, map(write, [CREATE, SCORES, GRADIENTS]))
    files = dict(assignment.starter)
    for file in assignment.manifest.files:
        lines = files[file].split("\n")
        for (first, last), filling in reversed(list(zip(regions(files[file]), fillings))):  # noqa: B905
            indent = lines[first - 2].partition("#")[0]
            lines[first - 1 : last] = [indent + line for line in filling]
        files[file] = "\n".join(lines)
    return files
