"""The paper's backbones, cut down until they train in a moment."""

from skysieve.models.recipe import load_recipe

_NARROW = {
    "fullres-paper": ([4], 8, 8),
    "unet": ([2], 8, 8),
    "resnet-fpn": ([1, 1, 1, 1], 8, 32),
    "swin-fpn": ([2, 1, 1, 1], 16, 32),
    "xcit": ([1], 32, 32),
    "vit": ([1], 64, 64),
}


def narrow_changes(model):
    return dict(zip(("shape.depths", "shape.width", "shape.output_width"), _NARROW[model], strict=True))


def narrow(model, **changes):
    """Write a dotted key with two underscores, as in shape__norm."""
    dotted = {key.replace("__", "."): value for key, value in changes.items()}
    return load_recipe(model, {"preset": "cpu", **narrow_changes(model), **dotted})
