"""The quick products of a training, against plain ones."""

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.testing import assert_close

from headstart.nn import dense
from headstart.nn.dense import Constant, product, quick_products
from headstart.nn.optimizer import Optimizer
from headstart.nn.sparse import Sparse


@pytest.fixture(params=[False, True], ids=["float32", "bfloat16"])
def tolerance(request, monkeypatch):
    """A processor that lacks bfloat16 emulates it."""
    monkeypatch.setattr(dense, "has_bfloat16", lambda: request.param)
    return {"rtol": 0.02, "atol": 0.3} if request.param else {"rtol": 1e-4, "atol": 1e-4}


def operands():
    torch.manual_seed(0)
    return torch.randn(300, 40), torch.randn(40, 50, requires_grad=True), torch.randn(300, 50)


@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_a_constant_gives_the_plain_product_and_gradient(tolerance, form):
    x, weight, gradient = operands()
    constant = Constant(x if form == "dense" else Sparse.from_scipy(sparse.csr_array(x.numpy()), x.device))
    with quick_products():
        for _ in range(2):
            result = constant @ weight
            assert_close(result, x @ weight, **tolerance)
            assert_close(torch.autograd.grad(result, weight, gradient)[0], x.T @ gradient, **tolerance)
            with torch.no_grad():
                weight += 1
                (constant @ weight).zero_()  # Layers add to their products in place.


def test_a_step_takes_over_the_evaluations_product_unless_the_weights_have_changed(monkeypatch):
    x, weight, _ = operands()
    constant, calls = Constant(x), []
    monkeypatch.setattr(dense, "product", lambda *both: calls.append(1) or torch.mm(*both))
    monkeypatch.setattr(dense, "has_bfloat16", lambda: False)
    with quick_products():
        for change, expected in (False, 1), (True, 3):
            with torch.no_grad():
                constant @ weight
            if change:
                weight.grad = torch.ones_like(weight)
                Optimizer([weight], "adam", 0.1, 0).step()
            assert_close(constant @ weight, x @ weight)
            assert len(calls) == expected


def test_outside_a_training_products_are_exact(tolerance):
    x, weight, _ = operands()
    with quick_products():
        quick = product(x, weight)
    assert_close(product(x, weight), x @ weight)
    assert np.allclose(quick.detach(), (x @ weight).detach(), atol=1e-4) != dense.has_bfloat16()
