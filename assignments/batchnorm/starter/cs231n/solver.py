"""Trains a model with Adam. A model has `params` and `loss`, as FullyConnectedNet does."""

import numpy as np


class Solver:
    """After train(), loss_history has a value for each step, and train_acc_history and
    val_acc_history have one from before training and one for each epoch."""

    def __init__(self, model, data, batch_size=50, learning_rate=1e-3, seed=0):
        self.model, self.data = model, data
        self.batch_size, self.learning_rate = batch_size, learning_rate
        self.loss_history, self.train_acc_history, self.val_acc_history = [], [], []
        self._rng = np.random.RandomState(seed)
        self._moments = dict.fromkeys(model.params, (0, 0))

    def train(self, num_epochs):
        self._record_accuracy()
        for _ in range(num_epochs):
            for _ in range(len(self.data["y_train"]) // self.batch_size):
                self.step()
            self._record_accuracy()
        return self

    def step(self):
        """One update, from one random batch."""
        batch = self._rng.randint(len(self.data["y_train"]), size=self.batch_size)
        loss, grads = self.model.loss(self.data["X_train"][batch], self.data["y_train"][batch])
        self.loss_history.append(float(loss))

        t = len(self.loss_history)
        for name, value in self.model.params.items():
            grad = grads[name].reshape(value.shape)
            mean, square = self._moments[name]
            mean, square = 0.9 * mean + 0.1 * grad, 0.999 * square + 0.001 * grad**2
            self._moments[name] = mean, square
            direction = mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
            value -= self.learning_rate * direction

    def accuracy(self, split):
        """The share of "train" or "val" that the model, in test mode, gets right."""
        scores = self.model.loss(self.data[f"X_{split}"])
        return float(np.mean(scores.argmax(axis=1) == self.data[f"y_{split}"]))

    def _record_accuracy(self):
        self.train_acc_history.append(self.accuracy("train"))
        self.val_acc_history.append(self.accuracy("val"))
