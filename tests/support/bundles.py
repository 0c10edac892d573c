"""Small untrained bundles, which are quick to compile and to simulate."""

from functools import cache

from skysieve.models import s3od
from skysieve.models.fullres import Shape
from skysieve.models.purpose import STREAKS, boxes
from skysieve.models.recipe import Weights
from skysieve.quant.untrained import untrained_bundle

#: Every kind of part, and strips that do not divide a tile.
TINY_S3OD = s3od.Shape(
    block=2, stem=(4,), pools=(2,), bottleneck=2, trunk=(), branches=((3,), (2,)),
    attention=("branches",), squeeze=4, strip=3, neck=(4,),
)  # fmt: skip
TINY_BOXES = boxes(("airplane", "ship", "storage-tank"))


def tiny_shape(block):
    return Shape(block=block, widths=(4, 4), kernels=(3, 3), dilations=(1, 2))


@cache
def tiny_bundle(block=2, width=64, height=40):
    return untrained_bundle(tiny_shape(block), width=width, height=height)


@cache
def tiny_s3od(purpose=STREAKS, width=64, height=40):
    return untrained_bundle(
        TINY_S3OD, width=width, height=height, weights=Weights(head_bits=7), purpose=purpose
    )
