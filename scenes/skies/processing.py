"""What cameras and their users do to a frame before it is saved."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from ...host.imaging.sky import estimate_sky
from ..draws import log_uniform
from .exposure import Pixels

_NO_COLOUR = 128


@dataclass(frozen=True)
class Processing:
    """How a frame becomes an 8-bit picture.

    Its sky is put at `sky` counts, so a low one clips the black, and its noise at `noise` counts. Noise is
    smoothed over `denoising` pixels, highlights are compressed from `knee` counts up, and a `quality` over
    0 saves it as JPEG.
    """

    sky: float
    noise: float
    denoising: float
    knee: float
    quality: int

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Processing":
        noise, clipped = log_uniform(rng, 0.9, 9), rng.random() < 0.2
        return cls(
            sky=noise * rng.uniform(-0.7, 1) if clipped else rng.uniform(4 * noise, 90),
            noise=noise,
            denoising=rng.uniform(0.7, 2.2) if rng.random() < 0.2 else 0,
            knee=log_uniform(rng, 40, 4000),
            quality=int(rng.integers(60, 97)) if rng.random() < (0.3 if clipped else 0.85) else 0,
        )

    def apply(self, pixels: Pixels) -> Pixels:
        samples = pixels[::4, ::4].ravel().astype(np.float32)
        sky, noise = estimate_sky(samples)
        sigmas = (pixels - np.float32(sky)) / np.float32(noise or 1)
        if self.denoising:
            # A denoiser smooths all but the detail that stands clear of the noise.
            smooth = gaussian_filter(sigmas, self.denoising)
            detail = sigmas - smooth
            sigmas = (smooth + detail * (1 - np.exp(-((detail / 4) ** 4)))) * 2 * self.denoising
        counts = self.knee * np.arcsinh(sigmas * (self.noise / self.knee)) + self.sky
        picture = np.rint(counts).clip(0, 255).astype(np.uint8)
        if not self.quality:
            return picture.astype(np.uint16)
        file = io.BytesIO()
        Image.fromarray(picture).save(file, "JPEG", quality=self.quality)
        return np.asarray(Image.open(file), np.uint16)


def as_video(frames: Sequence[Pixels], rng: np.random.Generator) -> list[Pixels]:
    """Return 8-bit frames after a lossy video codec, which freezes the noise or makes blocks of it."""
    name = str(rng.choice(["mpeg4", "libx264"], p=[0.35, 0.65]))
    encoder = av.CodecContext.create(name, "w")
    assert isinstance(encoder, av.VideoCodecContext)
    (encoder.height, encoder.width), encoder.pix_fmt, encoder.thread_count = frames[0].shape, "yuv420p", 1
    encoder.time_base, step = (
        Fraction(1, 25),
        str(rng.integers(2, 8) if name == "mpeg4" else rng.integers(20, 37)),
    )
    encoder.options = {"qmin": step, "qmax": step} if name == "mpeg4" else {"qp": step, "preset": "veryfast"}
    # The planes are packed here, as FFmpeg's converter keeps threads that hang a forked worker.
    height = len(frames[0])
    planes = (np.pad(frame, ((0, height // 2), (0, 0)), constant_values=_NO_COLOUR) for frame in frames)
    pictures = (av.VideoFrame.from_ndarray(each.astype(np.uint8), "yuv420p") for each in planes)
    packets = [packet for picture in (*pictures, None) for packet in encoder.encode(picture)]
    decoder = av.CodecContext.create("mpeg4" if name == "mpeg4" else "h264", "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.thread_count = 1
    decoded = (picture for packet in (*packets, None) for picture in decoder.decode(packet))
    return [picture.to_ndarray()[:height].astype(np.uint16) for picture in decoded]
