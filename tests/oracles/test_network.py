import numpy as np
from hypothesis import given, strategies as st

from parse_gym.oracles.learned.network import rectified_product


@given(st.integers(1, 200), st.integers(1, 200), st.sampled_from([np.int8, np.float32]))
def test_the_sparse_product_equals_numpys_at_any_size(inputs, outputs, kind):
    rng = np.random.default_rng(inputs)
    values = rng.normal(scale=2, size=(3, inputs)).astype(kind)
    weight, bias = rng.normal(size=(inputs, outputs)).astype(np.float32), rng.normal(size=outputs).astype(np.float32)
    expected = np.maximum(values, 0) @ weight + bias
    np.testing.assert_allclose(rectified_product(values, weight, bias), expected, atol=1e-3)
