"""What a detector is: a declaration of its parameters, and a way to train."""

from abc import abstractmethod
from collections.abc import Callable
from importlib.util import find_spec
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from outlierlab.models.table import Floats

SEED = 0

# Gives each row a score, higher for more abnormal, that does not depend on the other rows.
Scorer = Callable[[Floats], Floats]


class Method(BaseModel):
    """The fields are the parameters, and the docstring's first line is the summary that users see.

    The web process imports every method, so heavy libraries are imported where they are used.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    auto_components: ClassVar[int | None] = None  # What `pca: "auto"` means.
    neural: ClassVar[bool] = False

    @classmethod
    def available(cls) -> bool:
        return not cls.neural or find_spec("torch") is not None


class Detector(Method):
    """A method that learns from rows of truncated z-scores, or from their principal components."""

    folds: ClassVar[int] = 10  # Calibration trains it once per fold.

    @abstractmethod
    def fit(self, train: Floats) -> Scorer:
        """Train on reference rows, which are finite and must not be changed."""
