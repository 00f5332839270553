import os
import pickle
from functools import partial

import cloudpickle
import pytest

from drivestyle.style.model_file import to_plain
from drivestyle.training.fit_styles import fit_model
from drivestyle.training.parallel import in_parallel
from drivestyle.training.recipes import DEFAULT_RECIPE
from drivestyle.training.targets import place_labels


@pytest.fixture
def shared_out(monkeypatch):
    monkeypatch.setattr("drivestyle.training.parallel.MIN_PARALLEL_S", 0)
    monkeypatch.setattr("polars.thread_pool_size", lambda: 2)


def test_little_work_stays_here():
    assert in_parallel([os.getpid] * 3) == [os.getpid()] * 3


def test_results_come_back_in_order_from_processes_with_one_thread(shared_out):
    calls = [os.getpid, os.getpid, partial(os.getenv, "OPENBLAS_NUM_THREADS")]
    calls += [partial(abs, -number) for number in range(20)]
    seen = []
    here, there, threads, *numbers = in_parallel(calls, lambda *counts: seen.append(counts))
    assert here == os.getpid() != there
    assert (threads, numbers) == ("1", list(range(20)))
    assert seen == [(done, 23) for done in range(1, 24)]


def test_one_job_keeps_all_the_work_here(shared_out):
    assert in_parallel([os.getpid] * 3, jobs=1) == [os.getpid()] * 3


def test_a_call_that_fails_in_another_process_raises_here(shared_out):
    with pytest.raises(ValueError, match="seven"):
        in_parallel([int, partial(int, "seven")])


def test_a_recipe_that_was_sent_to_a_process_fits_the_same_model(corpus, fleet):
    examples, _ = place_labels(corpus, fleet[1])
    sent = pickle.loads(cloudpickle.dumps(DEFAULT_RECIPE))
    here, there = (fit_model(examples, recipe, None) for recipe in (DEFAULT_RECIPE, sent))
    assert to_plain(vars(there)) == to_plain(vars(here))
