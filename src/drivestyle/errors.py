"""The errors that drivestyle raises on purpose. Each says where, what, and how to recover."""


class DrivestyleError(Exception):
    """Base of every error that the command prints without a traceback."""


class UsageError(DrivestyleError, ValueError):
    """An option or argument is wrong, whatever the input holds. The command exits with 2."""


class InputError(DrivestyleError, ValueError):
    """A file or table cannot be used as it is. The command exits with 1."""


class LogError(InputError):
    """One log cannot be read. Other logs of the same run still can."""


class MissingExtraError(DrivestyleError, ImportError):
    """A feature needs an optional dependency that is not installed."""

    def __init__(self, feature: str, extra: str, advice: str = "") -> None:
        super().__init__(
            f'{feature} needs the extra "{extra}". '
            f'In the drivestyle source folder, run: pip install ".[{extra}]"'
            + (advice and f"\n{advice}")
        )
        self._arguments = feature, extra, advice

    def __reduce__(self) -> tuple[type, tuple[str, str, str]]:
        return type(self), self._arguments
