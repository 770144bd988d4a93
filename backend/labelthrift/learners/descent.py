"""L-BFGS in single precision. SciPy's takes longer over a step than our gradients do."""

from collections import deque
from collections.abc import Callable

import numpy as np

from labelthrift.features.vectors import Floats, unit

# How many past steps shape the next one.
MEMORY = 6
# A step that is too long is cut to between these shares of itself, at most this many times.
LEAST_SHARE = 0.1
MOST_SHARE = 0.5
MOST_CUTS = 12
# Armijo's rule: a step must bring this share of the decrease that the gradient promises.
SUFFICIENT_DECREASE = 1e-4

Objective = Callable[[Floats], tuple[float, Floats]]


def minimise(objective: Objective, weights: Floats, penalty: float, steps: int) -> Floats:
    """Lower loss + `penalty` * |weights|^2, by some steps of L-BFGS with a backtracking search."""

    def penalised(point: Floats) -> tuple[float, Floats]:
        """Give the loss with its penalty at this point, and the gradient of both."""
        with np.errstate(all="ignore"):  # a step that is too long overflows, and is then cut
            loss, gradient = objective(point.reshape(weights.shape))
        return loss + penalty * float(point @ point), gradient.ravel() + 2 * penalty * point

    point = weights.ravel()
    loss, gradient = penalised(point)
    past: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)
    for _ in range(steps):
        step = -_newton_direction(gradient, past)
        for _ in range(MOST_CUTS):
            new_loss, new_gradient = penalised(point + step)
            slope = float(gradient @ step)
            if np.isfinite(new_loss) and new_loss <= loss + SUFFICIENT_DECREASE * slope:
                break
            # Go to the lowest point of the parabola that fits both losses and the slope.
            lowest = -slope / (2 * (new_loss - loss - slope)) if np.isfinite(new_loss) else 0
            step *= min(max(lowest, LEAST_SHARE), MOST_SHARE)
        else:
            break
        # Remember only a step along which the loss curves upwards, or the next could go uphill.
        if step @ (change := new_gradient - gradient) > 1e-10:
            past.append((step, change))
        point = point + step
        loss = new_loss
        gradient = new_gradient
    return point.reshape(weights.shape)


def _newton_direction(gradient: Floats, past: deque[tuple[Floats, Floats]]) -> Floats:
    """The two-loop recursion, over past steps and the changes of gradient that they caused."""
    if not past:
        return unit(gradient)
    direction = gradient.copy()
    shares = []
    for step, change in reversed(past):
        curvature = step @ change
        share = step @ direction / curvature
        direction -= share * change
        shares.append((share, curvature))
    last_step, last_change = past[-1]
    direction *= last_step @ last_change / (last_change @ last_change)
    for (step, change), (share, curvature) in zip(past, reversed(shares), strict=True):
        direction += (share - change @ direction / curvature) * step
    return direction
