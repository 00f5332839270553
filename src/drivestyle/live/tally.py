"""What a stream's reader leaves out. A warning for each would drown everything else."""

from collections import Counter
from collections.abc import Callable


class Tally:
    """Counts each kind of thing that is left out, and says so at the 1st, 10th, 100th and so on."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn, self._counts = warn, Counter[str]()

    def __call__(self, what: str, ending: str = "") -> None:
        self._counts[what] += 1
        if str(count := self._counts[what]).rstrip("0") == "1":
            self._warn(f"Left out so far: {what}: {count:,}{ending}")
