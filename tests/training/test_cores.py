import os
import time
from functools import partial

import pytest

from drivestyle.training import cores


@pytest.fixture
def helped(monkeypatch):
    monkeypatch.setattr(cores, "SECONDS_FOR_HELPERS", 0)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)


def wait_for(path):
    for _ in range(3000):
        if path.exists():
            return True
        time.sleep(0.01)
    return False


def test_little_work_stays_here():
    assert cores.share_out([os.getpid] * 3) == [os.getpid()] * 3


def test_a_helpers_results_come_back_in_order(helped, tmp_path):
    flag, seen = tmp_path / "flag", []
    calls = [os.getpid, partial(wait_for, flag), flag.touch, partial(abs, -7), os.getpid]
    here, *between, there = cores.share_out(calls, lambda *counts: seen.append(counts))
    assert between == [True, None, 7]
    assert here == os.getpid() != there
    assert seen[-1] == (5, 5)


def test_a_call_that_fails_in_a_helper_raises_here(helped, tmp_path):
    flag = tmp_path / "flag"
    with pytest.raises(ValueError, match="seven"):
        cores.share_out([int, partial(wait_for, flag), flag.touch, partial(int, "seven")])
