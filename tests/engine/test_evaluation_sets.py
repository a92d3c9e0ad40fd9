"""Floors under the shipped models' accuracy on real photos."""

import pytest

import hogpose
from benchmarks import accuracy


@pytest.mark.parametrize(("name", "error"), [("default", 4.4), ("hog-svr", 6.0)])
def test_accuracy(data, name, error):
    figures = accuracy.measure(hogpose.load(name, "cpu"), data)
    assert figures["AFLW2000 found, %"] >= 90
    assert figures["false alarms a photo without faces"] <= 0.2
    assert figures["AFLW2000 error of those, °"] <= error
    assert figures["given boxes: error, °"] <= error
