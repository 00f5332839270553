"""Bringing the store up to date with the logs, and reading from it the trips that count."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from uuid import uuid4

import polars as pl

from drivestyle.errors import LogError
from drivestyle.fleet.assessment import Assessment, assess_rests, assess_turns
from drivestyle.fleet.cache import Store
from drivestyle.fleet.overlaps import Overlaps, find_overlaps
from drivestyle.fleet.roster.attribution import Claim, turns
from drivestyle.fleet.settings import AnalysisSettings, digest_of
from drivestyle.fleet.tables import POSSIBLE_STARTS, ledger_schema
from drivestyle.logs import Batch, Progress, ReadOptions, Source, omissions, unique_names
from drivestyle.tables.dates import shared_order
from drivestyle.trip import Trip
from drivestyle.workers import Workers, run_tasks

Work = Callable[[Trip], list[Assessment]]
Errors = list[tuple[str, LogError]]
Omissions = tuple[dict[str, str], dict[str, str]]


@dataclass
class Collected:
    """The trips that count, one row each in ``ledger``, and what was left out.

    ``repeated_km`` is the driving that overlapping exports held more than once.
    ``digest`` is the same for two runs only if their results are.
    """

    ledger: pl.DataFrame
    failed: dict[str, str]
    skipped: dict[str, str]
    repeated_trips: int
    repeated_km: float
    digest: str


@dataclass
class Collector:
    """One run's work on its logs."""

    store: Store
    options: ReadOptions
    settings: AnalysisSettings
    workers: Workers
    progress: Progress | None = None
    _sources: dict[int, Source] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        model = self.settings.model
        self.options = replace(self.options, speed_optional=True)
        self.options = model.read_options(self.options) if model else self.options

    def collect(self, sources: Sequence[Source], *, lasting: bool) -> Collected:
        """Assess what the store lacks. Raises ``LogError`` if no log can be read.

        A store that is not ``lasting`` starts empty, so nothing in it can be outdated.
        """
        keys = [_key(source, source.stamp() if lasting else None) for source in sources]
        if lasting:
            self._forget_outdated()
        logs = self.store.logs(keys)
        self._sources = {log: source for (log, _), source in zip(logs, sources, strict=True)}
        left_out = {log: json.loads(text) for log, text in logs if text}
        left_out |= self._assess([log for log, text in logs if not text])
        batch: Batch[None] = Batch()
        for log in self._sources:
            batch.failed |= left_out[log][0]
            batch.skipped |= left_out[log][1]
        whole = self._ledger(rests=False)
        if whole.is_empty():
            raise LogError(batch.why_incomplete())
        # Only now, so that a mistyped folder does not cost the work of earlier runs.
        self.store.keep_only(self._sources)
        if misdated := self._settle_date_order(whole):
            self._assess(misdated)
            whole = self._ledger(rests=False)
        overlaps = find_overlaps(whole, self.store.marks)
        ledger = self._named(self._counted_once(whole, overlaps))
        self.store.commit()
        return Collected(
            ledger,
            batch.failed,
            batch.skipped,
            len(overlaps.repeats) + len(overlaps.covered_s),
            float(whole["distance_km"].sum()) - float(ledger["distance_km"].sum()),
            digest_of(
                [self.store.fact("settings"), self.settings.roster.digest],
                repr(self.settings.tables),
                [keys, batch.failed, ledger["id"].to_list()],
            ),
        )

    def _settle_date_order(self, ledger: pl.DataFrame) -> list[int]:
        """Keep the order of day and month that the logs share, and reopen those that it redates.

        A date decides the driver and the overlaps, so it cannot be put right afterwards.
        """
        starts = pl.concat_list(POSSIBLE_STARTS.values()).list.drop_nulls()
        spelt = ledger.filter(starts.list.len() > 0)
        order = shared_order(
            {order: own for order, own in zip(POSSIBLE_STARTS, row, strict=True) if own is not None}
            for row in spelt.select(POSSIBLE_STARTS.values()).iter_rows()
        )
        if self.options.date_order or order == self.store.fact("date_order"):
            return []
        depends = (starts.list.n_unique() > 1) | (starts.list.first() != pl.col("start_epoch_s"))
        logs = spelt.filter(depends)["log"].unique(maintain_order=True).to_list()
        self.store.reopen(logs)
        self.store.remember("date_order", order)
        return logs

    def _forget_outdated(self) -> None:
        if self.store.fact("settings") != (settings := self.settings.digest(self.options)):
            self.store.clear()
            self.store.remember("settings", settings)
        if self.store.fact("roster") != self.settings.roster.digest:
            self.store.forget_where(self._attributed_otherwise)
            self.store.remember("roster", self.settings.roster.digest)

    def _attributed_otherwise(self, attribution: str) -> bool:
        """A roster that has only gained next week's shifts changes no earlier trip."""
        claim, before = json.loads(attribution)
        return before != [list(turn) for turn in turns(Claim(*claim), self.settings.roster)]

    def _assess(self, logs: Sequence[int]) -> dict[int, Omissions]:
        """Work on the logs, and return what failed and what was skipped in each."""
        fresh = partial(assess_turns, settings=self.settings)
        tasks = {
            log: partial(fresh, done=done) if (done := self.store.names(log)) else fresh
            for log in logs
        }
        left_out = {}
        for log, errors, trips in self._run(tasks, is_rest=False):
            source = self._sources[log]
            failed, _ = left_out[log] = omissions(source, errors, trips)
            # A whole file may fail for a passing cause, such as the network or a missing extra.
            if not (failed and source.name in dict(errors)):
                self.store.finish(log, left_out[log])
            if self.progress:
                self.progress(len(left_out), len(logs))
        return left_out

    def _run(
        self, tasks: Mapping[int, Work], *, is_rest: bool
    ) -> Iterator[tuple[int, Errors, int]]:
        """Store results as they come. Yield each finished log, its errors and how many trips."""
        logs = list(tasks)
        errors: dict[int, Errors] = defaultdict(list)
        trips: dict[int, int] = defaultdict(int)
        jobs = [(self._sources[log], work) for log, work in tasks.items()]
        order = self.options.date_order or self.store.fact("date_order")
        options = replace(self.options, date_order=order)
        with closing(run_tasks(jobs, options, self.workers)) as pieces:
            for piece in pieces:
                log = logs[piece.at]
                for name, found in piece.found:
                    if isinstance(found, LogError):
                        errors[log].append((name, found))
                    else:
                        self.store.add(log, name, found, is_rest=is_rest)
                        trips[log] += 1
                if piece.last:
                    yield log, errors.pop(log, []), trips[log]
                if trips[log]:
                    self.store.commit_if_due()

    def _ledger(self, *, rests: bool) -> pl.DataFrame:
        """In the order of the logs. Within one, by vehicle, however its rows were interleaved."""
        places = pl.DataFrame({"log": list(self._sources)}, {"log": pl.Int64}).with_row_index("at")
        ledger = self.store.ledger(ledger_schema(self.settings), rests=rests)
        return ledger.join(places, on="log").sort("at", "vehicle", "id").drop("at")

    def _counted_once(self, whole: pl.DataFrame, overlaps: Overlaps) -> pl.DataFrame:
        """Drop the repeats, and put the rest of each partly covered trip in its place."""
        kept = whole.filter(~pl.col("id").is_in(list(overlaps.repeats))).with_row_index("at")
        is_cut = pl.col("id").is_in(list(overlaps.covered_s))
        if not overlaps.covered_s:
            return kept.drop("at")
        where = ["log", "name", "from_s"]
        covered_s = pl.col("id").replace_strict(overlaps.covered_s, return_dtype=pl.Float64)
        wanted = kept.filter(is_cut).select(
            "at", "log", "name", from_s=(pl.col("from_s") + covered_s).round(3)
        )
        missing: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for _, log, name, from_s in wanted.join(self._ledger(rests=True), where, "anti").rows():
            missing[log][name].append(from_s)
        work = partial(assess_rests, settings=self.settings)
        tasks = {log: partial(work, starts_s=starts_s) for log, starts_s in missing.items()}
        list(self._run(tasks, is_rest=True))
        rests = wanted.join(stored := self._ledger(rests=True), where).select(kept.columns)
        for log in wanted.join(stored, where, "anti")["log"]:
            raise LogError(f"{self._sources[log].label} changed while it was read. Run again.")
        return pl.concat([kept.filter(~is_cut), rests]).sort("at").drop("at")

    def _named(self, ledger: pl.DataFrame) -> pl.DataFrame:
        """A part that starts within its trip has the second at which it does after an @."""
        trips = [(name, self._sources[log]) for name, log in ledger.select("name", "log").rows()]
        later = pl.format("@{}s", pl.col("from_s").ceil().cast(pl.Int64))
        suffix = pl.when(pl.col("from_s") > 0).then(later).otherwise(pl.lit(""))
        return ledger.with_columns(trip=pl.Series(unique_names(trips)) + suffix).drop("name")


def _key(source: Source, stamp: str | None) -> str:
    """A log that cannot be vouched for, such as a frame, has a key that never comes again."""
    if stamp is None:
        return uuid4().hex
    return digest_of(stamp, source.label, source.name, source.driver, source.asked_for)
