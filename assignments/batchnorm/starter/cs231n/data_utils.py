"""A small data set that needs no download: noisy pictures of a calculator's digits."""

import numpy as np

SIDE = 10  # a picture has SIDE * SIDE pixels

# The seven bars of a digit, as (rows, columns) on a 7 by 4 grid, and the bars each digit lights.
BARS = {
    "a": np.s_[0, :],
    "b": np.s_[:4, 3],
    "c": np.s_[3:, 3],
    "d": np.s_[6, :],
    "e": np.s_[3:, 0],
    "f": np.s_[:4, 0],
    "g": np.s_[3, :],
}
DIGITS = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]


def make_digits(num_train=2000, num_val=1000, noise=0.2, seed=0):
    """Returns a dict of X_train, y_train, X_val and y_val; each row of an X is one picture."""
    rng = np.random.RandomState(seed)
    y = rng.randint(10, size=num_train + num_val)
    pictures = rng.normal(0, noise, (len(y), SIDE, SIDE))
    for picture, digit in zip(pictures, y, strict=True):
        ink = np.zeros((7, 4))
        for bar in DIGITS[digit]:
            ink[BARS[bar]] = rng.uniform(0.7, 1.3)
        top, left = rng.randint(3), rng.randint(1, 6)
        picture[top : top + 7, left : left + 4] += ink

    X = pictures.reshape(len(y), -1).astype(np.float32)
    X = (X - X[:num_train].mean(axis=0)) / X[:num_train].std()
    return {
        "X_train": X[:num_train],
        "y_train": y[:num_train],
        "X_val": X[num_train:],
        "y_val": y[num_train:],
    }
