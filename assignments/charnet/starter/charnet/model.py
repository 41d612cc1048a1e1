"""A net that predicts a word's next character from the last few."""

from .layers import Embedding, Linear, cross_entropy


class CharNet:
    def __init__(self, characters, context, size, hidden, norm, activation):
        """Fill the list self.layers, in the order in which they run:

            Embedding, then (Linear, norm, activation) for each width in `hidden`, then Linear

        The last Linear gives one logit for each character. A Linear has a bias unless a norm
        follows it.

        Inputs:
        - characters: how many different ones there are
        - context: how many of them make one input
        - size: the length of each one's vector
        - hidden: a list of one or more widths
        - norm: a class such as BatchNorm1d, made with norm(width); or None for no norm
        - activation: a class such as Tanh, made with activation()

        The checks pass simple classes of their own as norm and activation, so a mistake in
        your layers costs nothing here.
        """
        self.layers = []
        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

        pass

        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

    def __call__(self, X):
        """The logits, shape (N, characters), for whole numbers X of shape (N, context)."""
        logits = None
        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

        pass

        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
        return logits

    def loss(self, X, y):
        """Return the mean cross-entropy for the next characters y, shape (N,), and leave its
        gradient in every layer. Neither the mode nor any learned value changes.
        """
        loss = None
        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

        pass

        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
        return loss

    def set_training(self, training):
        """Put every layer in train mode if `training` is True, and in eval mode if it is False."""
        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

        pass

        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
