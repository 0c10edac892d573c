"""The part of a camera's frames that its user has marked as not worth searching."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import SkySieveError
from .geometry import Mask
from .pixels import checked_image

#: A mask that hides more than this share of the frame is most likely the wrong way round.
_MOST_HIDDEN = 0.75


def hidden_pixels(picture: ArrayLike) -> Mask:
    """Return which pixels of a mask are bright, and so are to be ignored."""
    image = checked_image(picture)
    if image.ndim == 3:
        # A mask is often painted on a transparent layer, whose colour there may be anything.
        opaque = image[..., -1] > 0 if image.shape[2] in (2, 4) else True
        image = image[..., : 1 if image.shape[2] < 3 else 3].max(axis=2) * opaque
    # JPEG leaves faint ripples beside what was painted.
    hidden = np.asarray(image > (np.nanmax(image) / 2 if image.dtype == np.uint8 else 0))
    if not 0 < hidden.mean() <= _MOST_HIDDEN:
        raise SkySieveError(
            f"the mask would hide {hidden.mean():.0%} of each frame; "
            "it must be black on the sky, and white on what is to be ignored"
        )
    return hidden
