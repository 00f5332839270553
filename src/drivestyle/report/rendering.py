"""The template environment that every page shares."""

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
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["whole"] = "{:,.0f}".format
    return environment


def render(template: str, **values: object) -> str:
    """Fill a template of ``report/templates``. Every value is escaped."""
    return _environment().get_template(template).render(**values)
