"""Looking after a net: its health during training, and its running values afterwards."""

import numpy as np

from .layers import BatchNorm1d


def health(z):
    """Report on z, shape (N, width): the values that are about to enter a tanh.

    Returns a dict with
    - deviation: the standard deviation of all entries of z together; either divisor will do
    - slope: the mean, over all entries, of the slope of tanh there
    - warnings: a list, in any order, of all that apply:
      - "wide" if the deviation is above 3
      - "saturated" if the slope is below 0.3

    If any entry is infinite or NaN, the warnings are just ["not finite"], and the two numbers
    may be anything. Nothing within 1% of a limit is graded.
    """
    report = None
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

    pass

    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    return report


def reestimate(layers, X):
    """Replace the running values of every BatchNorm1d in a list of layers by exact ones.

    X is the whole data, as the first layer takes it. Afterwards, when X goes through the layers
    in eval mode, each norm's running_mean and running_var are the mean and the variance of what
    reaches it. X has thousands of rows, so either divisor will do.

    The layers may be in either mode. When this returns, each has the mode, the momentum and the
    learned values that it had before.
    """
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

    pass

    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
