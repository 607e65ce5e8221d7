import pytest
import reference
import torch

from nasx.ops import matmul


@pytest.fixture(autouse=True)
def in_panels(monkeypatch):
    monkeypatch.setattr(matmul, "_panels_are_better", lambda: True)


@pytest.mark.parametrize("add", [False, True])
@pytest.mark.parametrize(("rows", "columns"), [(5, 2048), (300, 4608)])
def test_a_wide_product_in_panels_is_the_plain_one(rows, columns, add):
    a, b = torch.randn(1, 7, rows).double().mT, torch.randn(1, 7, columns + 3).double()[..., 3:]
    out = torch.randn(1, rows, columns).double()
    expected = a @ b + add * out
    assert matmul._suits_panels(b, out) and matmul.multiply(a, b, out, add) is out
    torch.testing.assert_close(out, expected)


def test_a_wide_product_in_panels_has_the_plain_gradients():
    a, b = (torch.randn(1, *shape, dtype=torch.double, requires_grad=True) for shape in ((5, 7), (7, 2560)))
    reference.assert_same_values_and_gradients(matmul.product(a, b), a @ b, [a, b])
