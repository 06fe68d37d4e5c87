"""A page of rows as `logs/row_table.html` displays it, with a bounded amount of text."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.utils.html import escape
from django.utils.translation import gettext as _

from annotation.logs.models import Log
from annotation.logs.selectors import Row, iter_rows
from annotation.outputs.types import Failed, Output, OutputStatus, Parse

MAX_PAGE_ROW_COUNT = 50
MAX_PAGE_CELL_COUNT = 200
MAX_CELL_SIZE = 360  # bytes of HTML
MAX_CAPTION_SIZE = 160


@dataclass(frozen=True)
class OutputCell:
    status: OutputStatus
    is_parse: bool
    text: str
    confidence: float | None = None
    reply: str = ""


@dataclass(frozen=True)
class TableRow:
    number: int
    id: str
    time: datetime | None
    query: str
    metadata: str
    reference: str
    turn_count: int
    expected: OutputCell | None
    outputs: list[tuple[str, OutputCell]]  # with the model's name


@dataclass(frozen=True)
class RowTable:
    log: Log
    rows: list[TableRow]

    @property
    def has_expected(self) -> bool:
        return any(row.expected for row in self.rows)


def get_page_size(log: Log) -> int:
    return min(MAX_PAGE_ROW_COUNT, MAX_PAGE_CELL_COUNT // (len(log.model_names) + 2))


def get_row_table(log: Log, numbers: Sequence[int], search_text: str = "") -> RowTable:
    """Return the rows `numbers`. Long text is cut, around `search_text` where it occurs."""
    rows = iter_rows(log, numbers=numbers)
    return RowTable(log, [_build_row(log, row, search_text) for row in rows])


def get_row_facts(row: Row) -> list[tuple[str, object]]:
    """Return the row's id, time, fold, scores and metadata, where it has a value."""
    facts = [(_("ID"), row.id), (_("Time"), row.time), (_("Fold"), row.fold)]
    fields = [*facts, *row.scores.items(), *row.metadata.items()]
    return [(name, value) for name, value in fields if value not in (None, "")]


def _build_row(log: Log, row: Row, search_text: str) -> TableRow:
    metadata = " · ".join(f"{name}: {value}" for name, value in row.metadata.items() if value)
    return TableRow(
        number=row.number,
        id=clip_text(row.id or "", search_text, MAX_CAPTION_SIZE // 2),
        time=row.time,
        query=clip_text(row.query, search_text, MAX_CELL_SIZE),
        metadata=clip_text(metadata, search_text, MAX_CAPTION_SIZE),
        reference=clip_text(row.reference or "", search_text, MAX_CAPTION_SIZE),
        turn_count=len(row.context),
        expected=_build_cell(row.expected, search_text) if row.expected else None,
        outputs=[
            (name, _build_cell(output, search_text))
            for name, output in zip(log.model_names, row.outputs, strict=True)
        ],
    )


def _build_cell(output: Output, search_text: str) -> OutputCell:
    text = output.reason if isinstance(output, Failed) else output.to_text()
    text = clip_text(text, search_text, MAX_CELL_SIZE)
    if not isinstance(output, Parse):
        return OutputCell(output.status, False, text)
    reply = clip_text(output.reply, search_text, MAX_CAPTION_SIZE)
    return OutputCell(output.status, True, text, output.confidence, reply)


def clip_text(text: str, search_text: str, max_size: int) -> str:
    """Return an excerpt of `text` that takes at most `max_size` bytes of HTML, plus ellipses."""

    def get_excerpt(start: int) -> str:
        excerpt = text[start : start + max_size]
        while (size := len(escape(excerpt).encode())) > max_size:
            excerpt = excerpt[: len(excerpt) * max_size // size]
        return "…" * (start > 0) + excerpt + "…" * (start + len(excerpt) < len(text))

    excerpt = get_excerpt(0)
    if search_text.lower() in excerpt.lower():
        return excerpt
    match_index = text.lower().find(search_text.lower())
    return excerpt if match_index < 0 else get_excerpt(max(match_index - max_size // 12, 0))
