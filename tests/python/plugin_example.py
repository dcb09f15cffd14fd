"""A user's tests, for `pytest --ptxemu`."""

import cupy as cp
import pytest

import ptxemu


def test_clean():
    assert cp.arange(4).sum() == 6
    assert ptxemu.findings() == []


@pytest.mark.parametrize("_", ["first", "again"])
def test_nan(_):
    assert cp.sqrt(-cp.ones(4)).get().shape == (4,)


def test_never_waited_for():
    fill = cp.RawKernel('extern "C" __global__ void fill(float* x) { x[threadIdx.x + 1] = 1; }', "fill")
    fill((1,), (4,), (cp.empty(4, "f4"),))


def test_clean_afterwards():
    assert {finding.kind for finding in ptxemu.findings()} == {"nan", "out-of-bounds"}
