"""Loaded into a scenario's pytest. Whatever a real run leaves to chance is drawn from its seed."""

import concurrent.futures
import os
import random

SEED = os.environ["PYTHONHASHSEED"]
chance = random.Random(f"order {SEED}")
# Keeps the sockets and locks that the machine's setup takes open until the run ends.
machine = {}


def shuffled(things):
    things = list(things)
    chance.shuffle(things)
    return things


def pytest_configure():
    listdir = os.listdir

    def as_completed(futures, timeout=None):
        concurrent.futures.wait(futures, timeout)
        return iter(shuffled(futures))

    os.listdir = lambda path=".": shuffled(sorted(listdir(path)))
    concurrent.futures.as_completed = as_completed
    random.seed(SEED)
    exec(os.environ.pop("MACHINE_SETUP"), machine)


def pytest_collection_modifyitems(items):
    paths = shuffled(sorted({item.path for item in items}))
    items[:] = sorted(shuffled(items), key=lambda item: paths.index(item.path))
