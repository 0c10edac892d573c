"""A plate model: a WCS with lens distortion, fitted to stars, that knows its own error at each pixel.

It is a polynomial from pixels to a projection of the sky, fitted by Bayesian least squares. The priors
hold the distortion near zero where stars are few, and give way where they are many.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..astrometry.earth import to_places
from ..imaging.geometry import Floats, Positions

#: Each term is w^p times conj(w)^q, where w is the position from the middle, in half diagonals. Its prior σ,
#: as a share of the half diagonal, is a floor plus a part that grows with the square of that in radians.
_POWERS, _CONJUGATE_POWERS, _FLOORS, _GROWTHS = np.array(
    [
        (0, 0, 10, 0),  # pointing
        (1, 0, 10, 0),  # scale and rotation
        (0, 1, 5e-4, 3e-3),  # shear, as refraction gives
        (2, 0, 3e-4, 0.01),  # a tilted sensor, or an axis that is off the middle
        (1, 1, 3e-4, 0.01),
        (0, 2, 1e-4, 2e-3),
        (2, 1, 2e-3, 0.15),  # radial distortion
        (3, 2, 5e-4, 0.05),
        (4, 3, 2e-4, 0.02),
        (3, 0, 1e-4, 1e-3),
        (1, 2, 1e-4, 1e-3),
        (0, 3, 1e-4, 1e-3),
        (3, 1, 1e-4, 2e-3),
        (2, 2, 1e-4, 2e-3),
    ]
).T
#: A telephoto lens has up to this much more radial distortion, from this half diagonal in radians up.
_RADIAL, _LENS_DISTORTION, _LENS_FIELD = (_POWERS == 2) & (_CONJUGATE_POWERS == 1), 0.01, 0.08
#: The priors are widened by whichever of these factors the stars favour. Each takes so many stars, as a
#: loose model would bend to a few false ones.
_WIDENINGS, _WIDENING_STARS = np.array([(1, 0), (5, 30), (25, 80)]).T
#: In radians. A field of a smaller radius is rectilinear, and stars beyond the larger need a fish-eye.
_MAY_BE_FISH_EYE, _MUST_BE_FISH_EYE = 0.2, 1.25


@dataclass(frozen=True)
class Plate:
    """A solved WCS. The rows of `axes` are the projection's x, its y and its centre, as vectors in ICRS.

    The projection is equidistant for a `fish_eye`, and otherwise gnomonic. `covariance` is that of the real
    or the imaginary parts of the `coefficients`.
    """

    source: ClassVar[str] = "solved"

    shape: tuple[int, ...]
    axes: Floats
    fish_eye: bool
    coefficients: Positions
    covariance: Positions
    turn: Floats | None = None

    def turned(self, turn: Floats) -> "Plate":
        return replace(self, turn=turn)

    def to_vectors(self, positions: Positions) -> Floats:
        flat = _terms(positions, self.shape) @ self.coefficients
        angles = np.abs(flat) if self.fish_eye else np.arctan(np.abs(flat))
        sideways = np.sin(angles) * np.exp(1j * np.angle(flat))
        vectors = np.column_stack([sideways.real, sideways.imag, np.cos(angles)]) @ self.axes
        return np.asarray(vectors if self.turn is None else vectors @ self.turn.T)

    def to_icrs(self, positions: Positions) -> Floats:
        return to_places(self.to_vectors(positions))

    def errors(self, positions: Positions) -> Floats:
        """Return the standard error of the model at each position, in pixels."""
        terms = _terms(positions, self.shape)
        pixel = np.abs((_terms(positions + 1, self.shape) - terms) @ self.coefficients)
        return np.asarray(np.sqrt(_variances(terms, self.covariance)) / pixel)


@dataclass(frozen=True)
class PlateFit:
    """A plate and how well it fits. A star's `leverage`, from 0 to 1, is how far it drew the fit to itself.

    `misses` are in pixels, and `cost` is minus the logarithm of the model's evidence.
    """

    plate: Plate
    misses: Floats
    leverage: Floats
    cost: float


def fit_plate(places: Positions, vectors: Floats, errors: Floats, shape: tuple[int, ...]) -> PlateFit:
    """Fit three or more stars at these `places`, with these errors in pixels, to their unit `vectors`."""
    terms = _terms(places, shape)
    axes, radius = _rough_axes(terms[:, 1], vectors)
    kinds = [False] * bool((vectors @ axes[2]).min() > math.cos(_MUST_BE_FISH_EYE))
    kinds += [True] * (radius > _MAY_BE_FISH_EYE or not kinds)
    fits = [_fit(terms, vectors, errors, shape, axes, radius, fish_eye=kind) for kind in kinds]
    best = min(fits, key=lambda fit: fit.cost)
    # The projection must be centred on the frame's middle, where the lens's own is.
    for _ in range(2):
        if abs(best.plate.coefficients[0]) > 1e-4 * radius:
            axes = _centred(best.plate.axes, best.plate.to_vectors(np.array([frame_middle(shape)]))[0])
            best = _fit(terms, vectors, errors, shape, axes, radius, fish_eye=best.plate.fish_eye)
    return best


def frame_middle(shape: tuple[int, ...]) -> complex:
    return complex(shape[1] - 1, shape[0] - 1) / 2


def from_middle(positions: Positions, shape: tuple[int, ...]) -> Positions:
    """Return each position from the frame's middle, in half diagonals."""
    return (positions - frame_middle(shape)) / (math.hypot(*shape) / 2)


def _terms(positions: Positions, shape: tuple[int, ...]) -> Positions:
    scaled = from_middle(positions, shape)[:, None]
    return np.asarray(scaled ** _POWERS.astype(int) * scaled.conj() ** _CONJUGATE_POWERS.astype(int))


def _variances(terms: Positions, covariance: NDArray[Any]) -> Floats:
    return np.asarray(((terms @ covariance) * terms.conj()).sum(axis=1).real.clip(0))


def _projected(vectors: Floats, axes: Floats, *, fish_eye: bool) -> Positions:
    x, y, z = axes @ vectors.T
    sideways = x + 1j * y
    angles = np.arctan2(np.abs(sideways), z)
    return np.asarray((angles if fish_eye else np.tan(angles)) * np.exp(1j * np.angle(sideways)))


def _centred(axes: Floats, centre: Floats) -> Floats:
    """Return the axes, moved to a new centre. They keep their handedness."""
    x = axes[0] - centre * (axes[0] @ centre)
    x /= np.linalg.norm(x)
    return np.array([x, np.cross(centre, x) * np.sign(np.linalg.det(axes)), centre])


def _rough_axes(scaled: Positions, vectors: Floats) -> tuple[Floats, float]:
    """Return axes that are mirrored if the frame is, and its half diagonal in radians."""
    centre = vectors.sum(axis=0) / np.linalg.norm(vectors.sum(axis=0))
    axes = _centred(np.roll(np.eye(3), -np.abs(centre).argmin(), axis=0), centre)
    flat, offsets = _projected(vectors, axes, fish_eye=True), scaled - scaled.mean()
    plain, mirrored = (np.vdot(offsets, each) / np.vdot(offsets, offsets) for each in (flat, flat.conj()))
    if abs(mirrored) > abs(plain):
        axes, flat, plain = axes * [[1], [-1], [1]], flat.conj(), mirrored
    middle = flat.mean() - plain * scaled.mean()
    sideways = math.sin(abs(middle)) * np.exp(1j * np.angle(middle))
    return _centred(axes, [sideways.real, sideways.imag, math.cos(abs(middle))] @ axes), float(abs(plain))


def _fit(
    terms: Positions,
    vectors: Floats,
    errors: Floats,
    shape: tuple[int, ...],
    axes: Floats,
    radius: float,
    *,
    fish_eye: bool,
) -> PlateFit:
    flat = _projected(vectors, axes, fish_eye=fish_eye)
    pixel = radius / (math.hypot(*shape) / 2)
    design, wanted = terms / errors[:, None], flat / (errors * pixel)
    shares = _FLOORS + _GROWTHS * radius**2 + _RADIAL * _LENS_DISTORTION * min(radius / _LENS_FIELD, 1)
    priors = np.outer(_WIDENINGS[len(flat) >= _WIDENING_STARS], shares).clip(max=10) * radius / pixel
    # In units of its prior, each coefficient is held to zero with a weight of 1.
    normals = (design.conj().T @ design) * priors[:, :, None] * priors[:, None] + np.eye(terms.shape[1])
    inverses = np.linalg.inv(normals)
    scaled = (inverses @ (priors * (wanted @ design.conj()))[..., None])[..., 0]
    misses = np.abs((scaled * priors) @ design.T - wanted)
    costs = ((misses**2).sum(axis=1) + (np.abs(scaled) ** 2).sum(axis=1)) / 2 + np.linalg.slogdet(normals)[1]
    best = costs.argmin()
    covariance = inverses[best] * np.outer(priors[best], priors[best])
    plate = Plate(shape, axes, fish_eye, scaled[best] * priors[best] * pixel, covariance * pixel**2)
    return PlateFit(plate, misses[best] * errors, _variances(design, covariance), float(costs[best]))
