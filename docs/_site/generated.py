"""The reference of the API and of the commands, written from the code at the start of a build.

``docs/reference/api.md`` and ``commands.md`` introduce them. Their pages go into folders of the
same names, which git ignores.
"""

import inspect
import pkgutil
import re
import shutil
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import get_args

from sphinx.util import logging
from typer.main import get_command

import drivestyle.learn
from drivestyle.cli import build_app

FOLDER = "docs/reference"


def public_modules(root):
    """The package, its learners, its errors, and whatever else the manual imports from."""
    parts = {part.name for part in pkgutil.iter_modules(drivestyle.learn.__path__) if part.ispkg}
    learn = [f"learn.{name}" for name in sorted({*parts, "metrics"} - {"solvers", "trees"})]
    manual = "".join(page.read_text("utf-8") for page in Path(root, "docs").rglob("*.md"))
    shown = sorted({*re.findall(r"from drivestyle\.(\w+) import", manual), "errors"} - {"learn"})
    others = (import_module(f"drivestyle.{name}") for name in (*learn, *shown))
    return [drivestyle, *others]


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("drivestyle")


def public_names(module):
    """Its ``__all__`` or, without one, the classes and functions that it defines."""
    own = [
        name
        for name, thing in vars(module).items()
        if getattr(thing, "__module__", None) == module.__name__ and not name.startswith("_")
    ]
    return {name: getattr(module, name) for name in getattr(module, "__all__", own)}


def classes_in(*annotations):
    for annotation in annotations:
        if inspect.isclass(annotation) and is_ours(annotation):
            yield annotation
        yield from classes_in(*get_args(annotation))


def methods(cls):
    """The public methods and properties that we wrote, each with its function."""
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        if isinstance(member, property | cached_property):
            member = member.fget if isinstance(member, property) else member.func
        elif not name.startswith("_"):
            member = getattr(cls, name, None)
        if not name.startswith("_") and inspect.isroutine(member) and is_ours(member):
            yield name, member


def results_of(things):
    """The classes that some functions, or the methods of some classes, return."""
    functions = [
        function
        for thing in things
        for function in (dict(methods(thing)).values() if inspect.isclass(thing) else [thing])
    ]
    returned = (getattr(function, "__annotations__", {}).get("return") for function in functions)
    return list(dict.fromkeys(classes_in(*returned)))


def entry(path, thing, known):
    if not callable(thing):
        return f".. py:data:: {path}\n   :value: {thing!r}\n"
    if not thing.__doc__:
        logging.getLogger(__name__).warning(f"{path} is public, and has no docstring")
    if not inspect.isclass(thing):
        return f".. autofunction:: {path}\n"
    # A method is for the package's own use if it says so, or takes or gives something private.
    shown = [
        name
        for name, function in methods(thing)
        if known.issuperset(classes_in(*function.__annotations__.values()))
        and ":meta private:" not in (function.__doc__ or "")
    ]
    return f".. autoclass:: {path}\n" + f"   :members: {', '.join(shown)}\n" * bool(shown)


def heading(text, rule="="):
    return f"{text}\n{rule * len(text)}\n"


def api_pages(root):
    modules = {module: public_names(module) for module in public_modules(root)}
    known = {thing for names in modules.values() for thing in names.values() if callable(thing)}
    for module, names in modules.items():
        if module is not drivestyle:
            names = {name: thing for name, thing in names.items() if name not in drivestyle.__all__}
        results = [cls for cls in results_of(names.values()) if cls not in known]
        known.update(results)
        parts = [heading(module.__name__), f".. automodule:: {module.__name__}\n"]
        parts += [entry(f"{module.__name__}.{n}", thing, known) for n, thing in names.items()]
        parts += [heading("What these return", "-")] * bool(results)
        parts += [entry(f"{cls.__module__}.{cls.__name__}()", cls, known) for cls in results]
        yield module.__name__, parts


def plain(text):
    """Help text has no markup but `code`."""
    pieces = inspect.cleandoc(text or "").split("`")
    return "".join(
        f"``{piece}``" if at % 2 else re.sub(r"([\\*_|])", r"\\\1", piece)
        for at, piece in enumerate(pieces)
    )


def command_parts(command, name, parent, rule="="):
    context = command.context_class(command, info_name=name, parent=parent)
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    yield heading(context.command_path, rule)
    yield f"::\n\n   {usage}\n\n{plain(command.help)}\n"
    for spelling, meaning in filter(None, (p.get_help_record(context) for p in command.params)):
        yield f"``{spelling}``\n   {' '.join(plain(meaning).split())}\n"
    for own_name, own in getattr(command, "commands", {}).items():
        yield from command_parts(own, own_name, context, "-")


def command_pages():
    program = get_command(build_app())
    context = program.context_class(program, info_name="drivestyle")
    for name, command in program.commands.items():
        yield name, command_parts(command, name, context)


def write_pages(app):
    contents = {}
    for name, pages in {"api": api_pages(app.srcdir), "commands": command_pages()}.items():
        folder, lines = Path(app.srcdir, FOLDER, name), ["\n```{toctree}", ":maxdepth: 1", ""]
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for page, parts in pages:
            (folder / f"{page}.rst").write_text("\n".join(parts), "utf-8")
            lines.append(f"{name}/{page}")
        contents[f"{FOLDER}/{name}"] = "\n".join([*lines, "```\n"])

    def add_contents(app, name, source):
        source[0] += contents.get(name, "")

    app.connect("source-read", add_contents)


def setup(app):
    app.connect("builder-inited", write_pages)
    return {"parallel_read_safe": True}
