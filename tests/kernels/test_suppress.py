import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hogpose_kernels.devices import to_host
from hogpose_kernels.suppress import suppress
from tests.kernels import reference


@given(st.integers(0, 1000), st.sampled_from([0, 1, 7, 300]), st.sampled_from([0, 0.25, 0.5]), st.booleans())
def test_matches_the_definition(xp, seed, count, overlap, nested):
    rng = np.random.default_rng(seed)
    photos = rng.choice([0, 2, 2, 2, 3], count)
    windows = rng.integers([0, 0, 4, 0], [90, 90, 50, 1], (count, 4)).astype(np.float32)
    scores = rng.integers(-20, 20, count).astype(np.float32)
    quotas = rng.choice([0, 3, 1000, 1000], 5)
    kept = suppress(*map(xp.asarray, (photos, windows, scores, quotas)), overlap, nested)
    assert to_host(kept).tolist() == reference.suppress(photos, windows, scores, quotas, overlap, nested)
