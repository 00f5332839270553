"""The template environment that every page shares."""

import math
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("drivestyle.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        # Folding constants takes longer than all the rendering that it saves.
        optimized=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["whole"] = _whole
    environment.filters["signed"] = _signed
    return environment


def _whole(number: float) -> str:
    """A half goes up, as in the report's scripts."""
    return f"{math.floor(number + 0.5):,}"


def _signed(number: float, digits: int = 1) -> str:
    """With a plus or a true minus, unless it rounds to 0."""
    text = f"{abs(number):,.{digits}f}"
    return text if not round(number, digits) else ("+" if number > 0 else "−") + text


def render(template: str, **values: object) -> str:
    """Fill a template of ``report/templates``. Every value is escaped."""
    return _environment().get_template(template).render(**values)
