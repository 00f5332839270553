"""Small files are parsed together, and each still gives exactly what it gives alone."""

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from drivestyle.logs import ReadOptions, find_sources
from drivestyle.logs.read import opened_together, source_trips
from drivestyle.trip import Trip

OPTIONS = ReadOptions(other_signals=True)
ODD_ROWS = ["", " ", ",,,", "{at}", "{at},V1", "{at},V1,NA,1", "{at},V1,3,4,5", "# note", "end"]
ODD_ROWS += ['{at},"V1",3,4', '{at},V1,"3', "\ufeff{at},V1,3,4", "{at},V2,3,x", "{at},V1,,", "\0\0"]
ODD_ROWS += ["time,vehicle,speed (mph),oil", "{at},V1,3,4\r{at},V1,3,4"]


def text_of(number, odd=(), ending="\n", closed=True):
    stamps = [f"2026-03-{number + 13} 08:00:{second:02}" for second in range(50)]
    rows = [f"{at},V1,{20 + number + n / 4},{n % 7}" for n, at in enumerate(stamps)]
    for place, row in odd:
        rows[place] = row.format(at=stamps[place])
    return ending.join(["time,vehicle,speed (km/h),oil", *rows]) + ending * closed


def outcome(source):
    return [
        (one.describe(), one.speed_mps, one.others) if isinstance(one, Trip) else str(one.cause)
        for one in source_trips(source, OPTIONS)
    ]


def sources_in(folder, texts):
    for number, text in enumerate(texts):
        (folder / f"{number}.csv").write_bytes(text.encode())
    return find_sources(folder)


flaws = st.lists(
    st.tuples(st.sampled_from([0, 1, 25, 48, 49]), st.sampled_from(ODD_ROWS)), max_size=2
)
files = st.tuples(flaws, st.sampled_from(["\n", "\n", "\r\n"]), st.booleans())


@settings(max_examples=60)
@given(st.lists(files, min_size=2, max_size=4))
def test_together_is_the_same_as_alone(tmp_path_factory, each):
    texts = [text_of(number, *how) for number, how in enumerate(each)]
    sources = sources_in(tmp_path_factory.mktemp("logs"), texts)
    together = list(map(outcome, opened_together(sources, OPTIONS)))
    np.testing.assert_equal(together, list(map(outcome, sources)))


def test_files_that_are_written_alike_are_parsed_in_one_call(tmp_path, monkeypatch):
    calls, read_csv = [], pl.read_csv
    monkeypatch.setattr(pl, "read_csv", lambda *a, **k: calls.append(a) or read_csv(*a, **k))
    sources = sources_in(tmp_path, [text_of(0), "\0\1\2", text_of(2), text_of(3, closed=False)])
    first, damaged, *later = map(outcome, opened_together(sources, OPTIONS))
    assert isinstance(damaged[0], str)
    assert [round(own[0][1][0] * 3.6) for own in (first, *later)] == [20, 22, 23]
    assert len(calls) == 1
