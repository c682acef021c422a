"""The dense network of Johnson and Khoshgoftaar (2019), with every loss and schedule of that study."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from claimsift.core.errors import InputError
from claimsift.evaluate.splits import hold_out
from claimsift.learn.base import Learner, Training
from claimsift.learn.network.kernels.backpropagation import Settings
from claimsift.learn.network.kernels.losses import KINDS, Loss
from claimsift.learn.network.model import Layer, Network, initial_layers
from claimsift.learn.network.training import Trainer
from claimsift.learn.parameters import (
    Count,
    CountFromZero,
    NotNegative,
    Positive,
    ShareBelowOne,
    StrictShare,
    estimator,
)
from claimsift.learn.sampling import ROS
from claimsift.learn.scaling import fit_scaling
from claimsift.learn.table import Array, Table

_FOCAL_PRIOR = 0.01
_PREDICTION_BATCH = 128


@estimator
class NeuralNetClassifier(Learner):
    """A neural network of dense, batch norm, ReLU and dropout blocks and one sigmoid unit, trained by Adam.

    A fit uses one core and releases the GIL, so threads can fit one network a core. After fitting, `layers_`
    holds each layer's arrays, and `history_` a list for each learning curve.

    Parameters
    ----------
    hidden_layers : sequence of int, default=(32, 32)
        The width of each hidden layer.
    epochs, batch_size : int, default=50 and 256
        The passes over the sample, and the rows in each step.
    loss : {"cross_entropy", "focal", "mfe", "msfe"}, default="cross_entropy"
        The last two are the mean false error and the mean squared false error.
    learning_rate : float, default=0.001
        Adam's step size.
    dropout : float, default=0.5
        The share of hidden units that each row drops in training.
    batch_norm : bool, default=True
        Whether hidden layers use batch normalisation.
    negative_slope : float, default=0.0
        Above zero, the ReLU is leaky.
    l1, l2 : float, default=0.0
        Penalties on the sums of the hidden layers' absolute and squared weights.
    focal_alpha, focal_gamma : float, default=0.25 and 2.0
        The focal loss's weight of positives, and its focusing power.
    initial_prior : float or None, default=None
        The score at which the output starts. By default it is 0.01 under the focal loss, a half under MFE
        and MSFE, and otherwise the positives' share in training.
    scaling : {"standard", "minmax"} or None, default="standard"
        How numbers are scaled. A missing number stands for its column's mean.
    fine_tune_epochs : int, default=0
        Epochs on the true mix that follow those on the sample, which is ROS 50:50 unless `sampling` is given.
    adaptive_sampling : bool, default=False
        Whether to draw each epoch afresh, giving more of it to the class with the larger error.
    validation_fraction : float or None, default=None
        The share of rows held out for the validation curves, unless `fit` is given `validation`.
    patience : int or None, default=None
        End a phase after this many epochs without a better validation AUC, and keep its best weights.

    Examples
    --------
    >>> X = np.arange(100).reshape(-1, 1)
    >>> learner = NeuralNetClassifier((16,), learning_rate=0.05, random_state=0).fit(X, X[:, 0] >= 80)
    >>> learner.predict([[5], [95]]).tolist()
    [False, True]
    """

    hidden_layers: Annotated[Sequence[int], "array-like"] = (32, 32)
    _: KW_ONLY
    epochs: Count = 50
    batch_size: Count = 256
    loss: Literal["cross_entropy", "focal", "mfe", "msfe"] = "cross_entropy"
    learning_rate: Positive = 0.001
    dropout: ShareBelowOne = 0.5
    batch_norm: bool = True
    negative_slope: ShareBelowOne = 0.0
    l1: NotNegative = 0.0
    l2: NotNegative = 0.0
    focal_alpha: StrictShare = 0.25
    focal_gamma: NotNegative = 2.0
    initial_prior: StrictShare | None = None
    scaling: Literal["standard", "minmax"] | None = "standard"
    fine_tune_epochs: CountFromZero = 0
    adaptive_sampling: bool = False
    validation_fraction: StrictShare | None = None
    patience: Count | None = None

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        validation: tuple[Any, ArrayLike] | None = None,
    ) -> Self:
        """Learn from a table. `validation` is another with its labels, for curves and early stopping."""
        training = self._read(X, y, sample_weight)
        widths = self.hidden_layers
        if not len(widths) or not all(isinstance(width, Integral) and int(width) > 0 for width in widths):
            raise InputError(f"hidden_layers is {widths}. Give each layer's width, as (32, 32).")
        training, validation_set = self._split_validation(training, validation)
        self.scaling_ = fit_scaling(training.table, training.weights, self.scaling)
        sample = self._sample(training, default=ROS() if self.fine_tune_epochs else None)
        network = self._network(self._initial_layers(sample), self.batch_size)
        trainer = Trainer(network, validation_set, self.patience)
        trainer.train(sample, self.epochs, adaptive=self.adaptive_sampling)
        if self.fine_tune_epochs:
            trainer.train(training, self.fine_tune_epochs, adaptive=False)
        self.layers_: list[Layer] = network.layers
        self.history_, self.trained_prior_ = trainer.history, trainer.trained_share
        if not all(np.isfinite(array).all() for layer in self.layers_ for array in layer.values()):
            raise InputError("Training diverged. Lower learning_rate, or let the network scale its inputs.")
        return self

    def _split_validation(
        self, training: Training, validation: tuple[Any, ArrayLike] | None
    ) -> tuple[Training, tuple[Table, Array] | None]:
        """Return the rows to train on, and the validation table with its labels if there is to be one."""
        if validation is not None:
            table, given = Table.of(validation[0], like=self.schema_), np.asarray(validation[1])
            if given.shape != (len(table),) or set(np.unique(given)) != set(self.classes_):
                raise InputError("The validation rows need one label each, and both of the training classes.")
            return training, (table, (given == self.classes_[1]).view(np.uint8))
        if self.validation_fraction or self.patience:
            seed = int(training.random.integers(2**31))
            kept, held = hold_out(training.labels, self.validation_fraction or 0.1, seed=seed)
            return training.take(kept), (training.table.take(held), training.labels[held])
        return training, None

    def _initial_layers(self, training: Training) -> list[Layer]:
        usual = {"focal": _FOCAL_PRIOR, "cross_entropy": self.trained_prior_}.get(self.loss, 0.5)
        prior = self.initial_prior or (0.5 if self.adaptive_sampling else usual)
        inputs, hidden = len(self.schema_.input_names()), tuple(map(int, self.hidden_layers))
        layers = initial_layers(inputs, hidden, self.batch_norm, prior, training.random)
        # A level that training never meets must act as an unknown one does, not as random weights.
        layers[0]["weights"][self.scaling_.shape[1] :] *= training.levels_present()[:, None]
        return layers

    def _network(self, layers: list[Layer], batch_size: int) -> Network:
        loss = Loss(KINDS[self.loss], float(self.focal_alpha), float(self.focal_gamma))
        # Numba would compile again for an int in a float's place.
        settings = Settings(
            learning=True,
            batch_size=int(batch_size),
            normalise="gain" in layers[0],
            slope=float(self.negative_slope),
            dropout=float(self.dropout),
            l1=float(self.l1),
            l2=float(self.l2),
            rate=float(self.learning_rate),
            loss=loss,
        )
        return Network(layers, self.scaling_, self.schema_.level_counts, settings)

    def _score(self, table: Table) -> Array:
        logits = self._network(self.layers_, _PREDICTION_BATCH).logits(table)
        return np.asarray(expit(logits, dtype=np.float64))
