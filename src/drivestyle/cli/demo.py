"""``drivestyle demo``."""

from drivestyle.cli._options import OutFolder
from drivestyle.files import Place

USUAL_OUT = Place("drivestyle-demo")


def run(out: OutFolder = USUAL_OUT) -> None:
    """Analyze the bundled logs, to see what you would get."""
    from drivestyle.cli._summary import show_actions, show_outcome, show_scores
    from drivestyle.cli._terminal import warn
    from drivestyle.fleet.demo import REMARK, analyze_demo

    result = analyze_demo()
    told = len(result.notes)
    result.write(out, remark=REMARK)
    for note in result.notes[told:]:
        warn(note)
    print(REMARK, end="\n\n")
    show_scores(result.trips.filter(result.trips["driver"].is_null()))
    print()
    show_scores(result.drivers.drop_nulls("rank"))
    show_actions(result)
    show_outcome(result, out)
