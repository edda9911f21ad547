import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from torch.testing import assert_close

from headstart.nn.device import device as best_device
from headstart.nn.dropout import dropout, relu_dropout
from headstart.nn.sparse import Sparse

pytestmark = pytest.mark.parametrize("device", sorted({"cpu", best_device().type}))


@given(st.integers(1, 9), st.integers(1, 9), st.integers(1, 5), st.floats(0, 1), st.integers(0, 99))
def test_product_and_both_gradients_equal_the_dense_ones(device, rows, columns, width, density, seed):
    torch.manual_seed(seed)
    matrix = sparse.random_array((rows, columns), density=density, rng=seed, format="csr", dtype=np.float32)
    ours = Sparse.from_scipy(matrix, device)
    dense = torch.tensor(matrix.toarray(), device=device, requires_grad=True)
    x = torch.randn(columns, width, device=device, requires_grad=True)
    upstream = torch.randn(rows, width, device=device)
    ours.values.requires_grad_()

    assert_close(ours @ x, dense @ x)
    by_values, by_x = torch.autograd.grad(ours @ x, (ours.values, x), upstream)
    by_dense, expected_by_x = torch.autograd.grad(dense @ x, (dense, x), upstream)
    assert_close(by_x, expected_by_x)
    assert_close(by_values, by_dense[ours.pattern.rows, ours.pattern.columns])


def test_maximum_takes_each_column_apart_and_gives_zero_for_an_empty_row(device):
    matrix = Sparse.from_scipy(sparse.csr_array(np.array([[1, 1, 0], [0, 0, 0], [0, 1, 1]])), device)
    x = torch.tensor([[-1.0, 5], [-2, 6], [-3, 4]], device=device, requires_grad=True)
    assert matrix.maximum(x).tolist() == [[-1, 6], [0, 0], [-2, 6]]
    matrix.maximum(x).sum().backward()
    assert x.grad.tolist() == [[1, 0], [1, 2], [0, 0]]


def test_long_rows_cut_into_pieces_give_the_same_sums_and_maxima(device):
    rng = np.random.default_rng(0)
    lengths = np.array([0, 128, 1500, 0, 0, 3, 700, 0])
    dense = rng.random((len(lengths), 1500), dtype=np.float32) * (np.arange(1500) < lengths[:, None])
    x = rng.normal(-5, 1, (1500, 3)).astype(np.float32)
    matrix, on_device = Sparse.from_scipy(sparse.csr_array(dense), device), torch.tensor(x, device=device)
    pieces, rows = matrix.pattern.pieces
    in_pieces = Sparse(pieces, matrix.values)
    joining = Sparse(rows, torch.ones(pieces.shape[0], device=device))

    assert pieces.offsets.diff().max() == 128
    for sums in matrix @ on_device, joining @ (in_pieces @ on_device):
        assert sums.cpu().numpy() == pytest.approx(dense @ x, rel=1e-5)
    expected = [x[:length].max(axis=0).tolist() if length else [0, 0, 0] for length in lengths]
    assert matrix.maximum(on_device).tolist() == expected
    assert joining.maximum(in_pieces.maximum(on_device)).tolist() == expected


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.7])
def test_dropout_drops_its_share_and_keeps_the_mean(device, rate):
    torch.manual_seed(0)
    x = torch.ones(1001, 301, device=device)
    dropped = dropout(x, rate)
    assert (dropped == 0).float().mean().item() == pytest.approx(rate, abs=0.005)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert (x == 1).all()


def test_sparse_dropout_is_the_same_forwards_and_backwards(device):
    torch.manual_seed(0)
    dropped = dropout(Sparse.from_scipy(sparse.csr_array(np.ones((30, 20))), device), 0.5)
    weight = torch.eye(20, device=device, requires_grad=True)
    result = dropped @ weight
    result.sum().backward()
    assert set(result.flatten().tolist()) == {0, 2}
    assert_close(weight.grad[:, 0], result.sum(dim=0))


def test_fused_relu_dropout_equals_the_two_steps(device):
    x = torch.randn(50, 7, device=device, requires_grad=True)
    upstream = torch.randn_like(x)
    torch.manual_seed(1)
    fused = relu_dropout(x, 0.3)
    torch.manual_seed(1)
    plain = x.relu() * dropout(torch.ones_like(x), 0.3)
    assert_close(fused, plain)
    assert_close(torch.autograd.grad(fused, x, upstream), torch.autograd.grad(plain, x, upstream))
