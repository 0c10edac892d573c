"""The conditioner's tables, shared by its Python reference and its RTL. Logarithms are in 1/16 octave."""

import numpy as np

CODE_BITS = 7
#: A spread is the distance from the sky that 12 of 32 pixels exceed: 0.887 σ in Gaussian noise.
SIGMAS_PER_SPREAD = 0.887

_STEPS = np.arange(16)
#: The logarithm of 1.f, by the four bits f.
LOG_TABLE = np.rint(16 * np.log2(1 + _STEPS / 16)).astype(np.int32)
#: Its inverse: 1.f in sixteenths, by the logarithm's fraction.
EXP_TABLE = np.rint(16 * 2 ** (_STEPS / 16)).astype(np.int32)

#: Entry i is the code for 2**(i/8 − 4) spreads: σ/4 a step in the noise, logarithmic above, 63 near 2,500 σ.
_SIGMAS = SIGMAS_PER_SPREAD * 2 ** ((np.arange(128) + 0.5) / 8 - 4)
CODE_TABLE = np.rint(8 * np.arcsinh(_SIGMAS / 2)).clip(max=2 ** (CODE_BITS - 1) - 1).astype(np.int8)
