import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skysieve.host.imaging.geometry import close_pairs


@given(st.integers(0, 2**32), st.integers(0, 160), st.floats(0.5, 40), st.floats(-1e4, 1e4))
def test_it_finds_each_close_pair_once(seed, count, distance, offset):
    positions = np.random.default_rng(seed).uniform(0, 60, (count, 2)).round() + offset
    squares = ((positions[:, None] - positions) ** 2).sum(axis=2)
    expected = np.argwhere(np.triu(squares < distance**2, 1)).tolist()
    assert (
        sorted(map(sorted, np.column_stack(close_pairs(positions @ [1, 1j], distance)).tolist())) == expected
    )
