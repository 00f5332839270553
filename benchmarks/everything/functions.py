"""The package's own functions in Python, beside the same rivals as the commands."""

import drivestyle
from benchmarks.everything.case import SMALL, Call, Case
from benchmarks.everything.commands import SELF_TRAINING, WINDOWS

FEED = "feed = {}.feed\nfor each in given: feed(each)"


def cases(files):
    def call(statement, setup, source, name="drivestyle", **others):
        """The statement knows its input as ``given``, and each other file by its keyword."""

        def variables(size):
            return {"given": source(size)} | {key: file() for key, file in others.items()}

        return Call(setup, statement, variables, compiles=False, name=name)

    def case(name, statement, source, rival, setup="", **others):
        imports = (f"from drivestyle import {n}" for n in drivestyle.__all__ if n in statement)
        ours = call(statement, "\n".join([*imports, setup]), source, **others)
        return Case("Python", name, ours, [rival])

    def pandas(source, code=WINDOWS, name="pandas script"):
        return call(code, "import pandas as pd", source, name)

    logs, located, quarter = files.logs, files.located_logs, files.quarter
    plain, on_streets, dated = map(pandas, (logs, located, quarter))
    reading = "[pd.read_csv(path, parse_dates=['timestamp']) for path in given.iterdir()]"
    yield case(
        "read_trips", "read_trips(given)", logs, pandas(logs, reading, "floor: pandas reads them")
    )
    yield case(
        *("read_trips (a phone)", "read_trips(given)", files.phone_log),
        call(
            "pl.read_csv(given)", "import polars as pl", files.phone_log, "floor: Polars reads it"
        ),
    )
    yield case("analyze()", "analyze(given, jobs=1)", logs, plain)
    yield case("analyze(prices=)", "analyze(given, prices=1.8, jobs=1)", quarter, dated)
    yield case(
        "analyze(first_day=, coached=)",
        "analyze(given, first_day='2026-02-01', coached=file, jobs=1)",
        *(quarter, dated),
        file=files.coached,
    )
    for option, file in ("map", files.map), ("reference", files.reference):
        statement = f"analyze(given, {option}=file, jobs=1)"
        yield case(f"analyze({option}=)", statement, located, on_streets, file=file)
    yield case("build_reference", "build_reference(given, jobs=1)", located, on_streets)
    yield case("window_table", "window_table(given, jobs=1)", logs, plain)
    yield case(
        *("train()", "train(given, labels, jobs=1)", logs),
        pandas(logs, WINDOWS + SELF_TRAINING, "pandas and self-training"),
        labels=files.labels,
    )
    yield case(
        *("Watcher.feed", FEED.format("Watcher()"), files.one_log, pandas(files.one_log)),
        setup="import polars as pl; given = pl.read_csv(given, try_parse_dates=True).to_dicts()",
    )
    yield case(
        *("CanReader.feed", FEED.format("CanReader(Watcher())"), files.can_log),
        call(
            "list(can.LogReader(given))", "import can", files.can_log, "floor: python-can reads it"
        ),
        setup="import can; from drivestyle.live import CanReader\n"
        "given = list(can.LogReader(given))",
    )
    export = Call(
        *(
            "from drivestyle import export_scorer",
            "export_scorer(out)",
            lambda _: {"out": files.out()},
        ),
        compiles=False,
        sizes=(SMALL,),
    )
    yield Case("Python", "export_scorer", export, [])
