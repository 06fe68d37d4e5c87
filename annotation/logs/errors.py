from collections.abc import Sequence
from typing import NamedTuple

from evalsite.core.errors import InputError


class MappingChoice(NamedTuple):
    """One way to resolve an ambiguity: set the `Mapping` field `field` to `value`."""

    field: str
    value: str
    label: str = ""  # defaults to `value`


class AmbiguityError(InputError):
    """The file has several valid readings. The preview offers `choices` as buttons."""

    def __init__(self, message: str, choices: Sequence[MappingChoice]) -> None:
        super().__init__(message)
        self.choices = choices


def format_names(names: Sequence[str], limit: int = 30) -> str:
    """Join column names for a message, abbreviating long names and long lists."""
    return ", ".join([name[:60] for name in names[:limit]] + ["…"] * (len(names) > limit))
