"""Small untrained bundles, which are quick to compile and to simulate."""

from functools import cache

from skysieve.models import fullres_s3od, s3od
from skysieve.models.fullres import Shape
from skysieve.models.purpose import POINTS_AND_STREAKS, STREAKS, boxes
from skysieve.models.recipe import Weights
from skysieve.quant.untrained import untrained_bundle

#: Every kind of part, and strips that do not divide a tile.
TINY_S3OD = s3od.Shape(
    block=2, stem=(4,), pools=(2,), bottleneck=2, trunk=(), branches=((3,), (2,)),
    attention=("branches",), squeeze=4, strip=3, neck=(4,),
)  # fmt: skip
TINY_JOINT = fullres_s3od.Shape(
    trunk=(4,), fine=(4,), fine_dilations=(2,), stem=(4, 4), squeeze=4, strip=3, blocks=(2,), bottleneck=2,
    neck=(4,),
)  # fmt: skip
TINY_BOXES = boxes(("airplane", "ship", "storage-tank"))


def tiny_shape(block):
    return Shape(block=block, widths=(4, 4), kernels=(3, 3), dilations=(1, 2))


@cache
def tiny_bundle(block=2, width=64, height=40):
    return untrained_bundle(tiny_shape(block), width=width, height=height)


@cache
def tiny_joint(width=64, height=40):
    """Return a bundle with two heads, cropped tiles and a reference plane."""
    return untrained_bundle(
        TINY_JOINT, width=width, height=height, weights=Weights(head_bits=6), purpose=POINTS_AND_STREAKS
    )


@cache
def tiny_s3od(purpose=STREAKS, width=64, height=40):
    return untrained_bundle(
        TINY_S3OD, width=width, height=height, weights=Weights(head_bits=7), purpose=purpose
    )
