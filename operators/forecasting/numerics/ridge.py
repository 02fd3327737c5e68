"""Ridge regression."""

import numpy as np

from .arrays import Floats


def ridge(gram: Floats, moments: Floats, penalty: Floats | float, prior: Floats | float = 0) -> Floats:
    """Minimises |y - X w|^2 + sum(penalty * (w - prior)^2), from X'X and X'y: (X'X + P) w = X'y + P prior.

    `penalty` is one number, or one for each coefficient. Leading axes are separate problems, as in `linalg.solve`.
    """
    diagonal = np.eye(gram.shape[-1], dtype=gram.dtype) * np.asarray(penalty, gram.dtype)[..., None]
    return np.linalg.solve(gram + diagonal, moments + diagonal @ prior if np.ndim(prior) else moments)
