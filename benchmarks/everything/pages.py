"""The pages in headless Chromium, beside a page with nothing on it."""

from benchmarks.everything.case import SMALL, Case, Visit


def cases(files):
    def largest_driver_page(size):
        return max((files.results(size) / "drivers").iterdir(), key=lambda p: p.stat().st_size)

    def labelling(size):
        return [files.logs(size), f"{files.out()}/labels.csv"]

    empty = Visit(lambda _: ["empty"], name="floor: an empty page", sizes=(SMALL,))
    for name, arguments in {
        "report.html": lambda size: ["report", files.results(size) / "report.html"],
        "drivers/*.html": lambda size: ["driver", largest_driver_page(size)],
        "label (opening the page)": lambda size: ["labelling", *labelling(size)],
    }.items():
        yield Case("Pages", name, Visit(arguments), [empty])
    yield Case("Pages", "label (one answer)", Visit(lambda s: ["answers", *labelling(s)]), [])
