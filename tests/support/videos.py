"""Made-up sequences of point stars with objects that move among them, and video files of them."""

from fractions import Fraction

import av
import numpy as np
from support.star_fields import NOISE, SKY, Field

SHAPE = (128, 160)


def star_frames(count, objects, *, pose=lambda n: (1, 0), shape=SHAPE, sensor=0, clear=lambda n: 1, seed=0):
    """`objects(n)` gives frame n's pairs of a place among the stars and an SNR. `pose(n)` gives the rotation
    and the shift from there to the frame, and `clear(n)` the share of starlight that passes. `sensor` is
    light that stays on its pixels. Returns the frames, and the objects' places in each."""
    rng = np.random.default_rng(seed)
    count_of_stars = shape[0] * shape[1] // 80
    stars = rng.uniform(
        (-shape[1] / 2, -shape[0] / 2), (shape[1] * 1.5, shape[0] * 1.5), (count_of_stars, 2)
    ) @ [1, 1j]
    snrs, frames, places = 5 * (1 - rng.random(len(stars))) ** -1.0, [], []
    for n in range(count):
        (rotation, shift), seen = pose(n), objects(n)
        places.append([rotation * place + shift for place, _ in seen])
        light = np.append(rotation * stars + shift, places[-1])
        field = Field((seed, n), shape, sigma=1.1)
        field.points(light.view(float), np.append(snrs * clear(n), [snr for _, snr in seen]))
        field.light += sensor
        frames.append(field.pixels())
    return frames, places


def write_video(path, frames, *, codec="ffv1", rate=25, stamps=None, **options):
    """16-bit frames become 8 bits with a noise of 4. `stamps` are in milliseconds."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate, options)
        stream.height, stream.width = frames[0].shape
        stream.pix_fmt = "gray" if codec == "ffv1" else "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if stamps is not None:
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        for index, frame in enumerate(frames):
            picture = av.VideoFrame.from_ndarray(eight_bits(frame), "gray")
            picture.pts = index if stamps is None else stamps[index]
            file.mux(stream.encode(picture))
        file.mux(stream.encode())


def eight_bits(frame):
    return ((frame - float(SKY)) * 4 / NOISE + 40).round().clip(0, 255).astype(np.uint8)
