"""The same fit on two workers, even if one is lost."""

import threading

import dask.dataframe as dd
import pytest
from distributed import Client, LocalCluster, get_worker
from numpy.testing import assert_allclose

from rpylm import *

cars = data("Carseats").assign(fold=lambda table: table.index % 3)
TEXT = "Sales ~ scale(Price) + poly(Age, 2) + ShelveLoc"


@pytest.fixture
def client():
    """Its workers are threads, but all that they get and give is serialised, over loopback."""
    on_loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    workers = {"n_workers": 2, "threads_per_worker": 1, "processes": False}
    with LocalCluster(**workers, **on_loopback) as cluster, Client(cluster) as connected:
        yield connected


def test_a_cluster_gives_the_fit_that_pandas_does(client):
    parts = dd.from_pandas(cars, 4)
    fit, expected = lm(TEXT, parts), lm(TEXT, cars)
    for verb in (coef, vcovHC, lambda each: cross_validate(each, folds="fold")):
        assert_allclose(verb(fit), verb(expected), 1e-8)
    assert_allclose(residuals(fit).compute(), residuals(expected))
    fit, expected = (glm("US ~ Sales + Urban", binomial, each) for each in (parts, cars))
    assert_allclose(vcovHC(fit), vcovHC(expected))
    assert_allclose(predict(fit, parts).compute(), predict(expected))
    with pytest.raises(RpylmError, match=r"log\(Advertising\) is infinite"):
        lm("Sales ~ log(Advertising)", parts)


READERS = []  # the worker behind each read of a partition
MIDWAY, CLOSED = threading.Event(), threading.Event()


def watched(part):
    import sys

    here = sys.modules[__name__]  # the function may have been copied, but not the module
    here.READERS.append(get_worker().name)
    if len(here.READERS) >= 5:
        here.MIDWAY.set()
        here.CLOSED.wait(20)
    return part


def test_a_worker_that_closes_midway_changes_nothing(client):
    def close_one():
        MIDWAY.wait(20)
        worker = client.cluster.workers[READERS[0]]
        client.sync(worker.close, executor_wait=False)
        CLOSED.set()

    closer = threading.Thread(target=close_one)
    closer.start()
    text = "Sales ~ Price + ShelveLoc"
    fit = lm(text, dd.from_pandas(cars, 12).map_partitions(watched, meta=cars[:0]))
    closer.join()
    assert len(client.nthreads()) == 1 and len(READERS) > 12  # its partitions were read again
    assert_allclose(vcov(fit), vcov(lm(text, cars)))
    assert nobs(fit) == len(cars)
