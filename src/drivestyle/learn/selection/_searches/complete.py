"""Searches that cannot miss the best subset."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import combinations, islice

from drivestyle.learn.selection._searches.heuristic import step
from drivestyle.learn.selection._searches.ledger import Ledger, Subset

_TRIAL_S, _MAX_SEARCH_S = 1, 6 * 3600  # a slow criterion lowers the limit to what six hours allow
_PRUNING_GAIN = 10  # branch and bound may face this many times what can be scored one by one
_QUICK_SHARE = 0.004  # of the affordable subsets, tried before asking how many there might be


def exhaustive(ledger: Ledger) -> None:
    """Score every subset, or every one of the size asked for, small ones first."""
    n = ledger.n_features
    ledger.planned = 2**n - 1 if ledger.size is None else math.comb(n, ledger.size)
    _refuse_beyond(ledger, ledger.planned, ledger.criterion.affordable)
    batches = _batches(ledger, range(1, n + 1) if ledger.size is None else [ledger.size])
    ledger.score(next(batches))  # untimed: it may compile code or start processes
    started, before, judged = time.monotonic(), ledger.n_evaluations, ledger.budgeted
    for batch in batches:
        ledger.score(batch)
        if not judged and (elapsed := time.monotonic() - started) > _TRIAL_S:
            judged, rate = True, (ledger.n_evaluations - before) / elapsed
            _refuse_beyond(ledger, ledger.planned, round(rate * _MAX_SEARCH_S))


def breadth_first(ledger: Ledger) -> None:
    """FOCUS (Almuallim and Dietterich 1991): the smallest subset as good as all features."""
    if ledger.size is None:
        _smallest_sufficient(ledger, _score_all, ledger.criterion.affordable)
    else:
        exhaustive(ledger)


def branch_and_bound(ledger: Ledger) -> None:
    """The exhaustive answer, skipping every subset of a set that already scores too low."""
    if not ledger.criterion.monotone:
        raise ValueError(
            'search="branch_and_bound" needs a criterion that never falls when a feature is '
            'added: "consistency", "information_gain", a distance between classes, or a function '
            'with the attribute monotone = True. With this one, use search="exhaustive".'
        )
    limit = _PRUNING_GAIN * ledger.criterion.affordable
    if ledger.size is not None:
        _refuse_beyond(ledger, math.comb(ledger.n_features, ledger.size), limit)
    ledger.stop_at_target = ledger.size is not None
    order: list[int] = []
    ceiling = lru_cache(1 << 16)(lambda subset: ledger.score([subset])[0])

    def search(ledger: Ledger, size: int) -> None:
        if not order:
            order.extend(_most_missed_first(ledger))
        _prune(ledger, size, order, ceiling)

    if ledger.size is None:
        _smallest_sufficient(ledger, search, limit)
    else:
        search(ledger, ledger.size)


def _batches(ledger: Ledger, sizes: Iterable[int]) -> Iterator[list[Subset]]:
    for size in sizes:
        subsets = combinations(ledger.everything, size)
        while batch := list(islice(subsets, ledger.criterion.batch)):
            yield batch


def _score_all(ledger: Ledger, size: int) -> None:
    for batch in _batches(ledger, [size]):
        ledger.score(batch)


def _smallest_sufficient(ledger: Ledger, search: Callable[[Ledger, int], None], limit: int) -> None:
    """Search size after size until one reaches the target, by default the score of all features."""
    ledger.stop_at_target = False
    n, full = ledger.n_features, ledger.score([ledger.everything])[0]
    if ledger.target is None or (ledger.criterion.monotone and ledger.target > full):
        ledger.target = full - ledger.tol
    tried, safe = 0, ledger.budgeted or 2**n <= limit
    for size in range(n):
        if size:
            tried += math.comb(n, size)
            if not safe and tried > _QUICK_SHARE * ledger.criterion.affordable:
                _refuse_unless_greedy_suffices(ledger, limit)
                safe = True
            search(ledger, size)
        if size in ledger.best and ledger.best[size][0] >= ledger.target:
            return


def _refuse_unless_greedy_suffices(ledger: Ledger, limit: int) -> None:
    """A forward search bounds the size of the answer, and so the subsets on the way to it."""
    subset: Subset = ()
    count, score = 0, -math.inf
    while ledger.target is not None and score < ledger.target:
        count += math.comb(ledger.n_features, len(subset) + 1)
        if count > limit:
            _refuse_beyond(ledger, 2**ledger.n_features - 1, limit)
        score, subset = step(ledger, subset, add=True)


def _most_missed_first(ledger: Ledger) -> list[int]:
    """Leaving out a strong feature lowers the bound most, so those are decided first."""
    if ledger.n_features == 1:
        return [0]
    without = ledger.neighbours(ledger.everything, ledger.everything, add=False)
    alone = ledger.neighbours((), ledger.everything, add=True)
    return sorted(ledger.everything, key=lambda j: (without[j], -alone[j]))


def _prune(ledger: Ledger, size: int, order: list[int], ceiling: Callable[[Subset], float]) -> None:
    floor = -math.inf if ledger.size or ledger.target is None else ledger.target
    branches: list[tuple[list[int], int]] = [([], 0)]
    while branches:
        chosen, decided = branches.pop()
        free, needed = order[decided:], size - len(chosen)
        bound = ceiling(tuple(sorted(chosen + free)))
        record, holder = ledger.best.get(size, (-math.inf, ledger.everything))
        if needed == len(free) or bound < max(record, floor) - 1e-9 * abs(bound):
            continue
        if bound <= record and tuple(sorted(chosen + sorted(free)[:needed])) >= holder:
            continue  # at best a tie, which would lose on dictionary order
        if needed == 1:
            ledger.neighbours(tuple(sorted(chosen)), free, add=True)
        else:
            branches += [(chosen, decided + 1), ([*chosen, free[0]], decided + 1)]


def _refuse_beyond(ledger: Ledger, count: int, limit: int) -> None:
    if count > limit and not ledger.budgeted:
        shown = f"{count:,}" if count < 10**15 else f"{Decimal(count):.1e}"
        raise ValueError(
            f"A complete search over {ledger.n_features} features faces {shown} subsets; the limit "
            f'with this criterion is {limit:,}. Use search="best_first", "floating_forward" or '
            '"genetic", ask for a small n_features, or set max_time or max_evaluations.'
        )
