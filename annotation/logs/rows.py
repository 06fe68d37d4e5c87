"""A row of a log as Python objects, and its conversion from and to the columns of `schema`."""

import json
import re
import unicodedata
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from annotation.logs import schema
from annotation.logs.models import Log
from annotation.logs.selection import SelectedModel
from annotation.outputs.turns import Turn, dump_turns, load_turns
from annotation.outputs.types import (
    Candidate,
    Failed,
    NotAsked,
    Output,
    OutputType,
    Parse,
    Reply,
    ResultList,
    Slot,
)

type ColumnValues = dict[str, Any]  # values by column name


@dataclass(frozen=True, kw_only=True, slots=True)
class Row:
    number: int = 0  # from 1; ignored when writing
    id: str | None = None
    query: str
    context: tuple[Turn, ...] = ()
    outputs: tuple[Output, ...] = ()
    time: datetime | None = None
    reference: str | None = None
    expected: Parse | None = None
    fold: str | None = None
    scores: dict[str, float | None] = field(default_factory=dict)
    metadata: dict[str, str] = field(default_factory=dict)
    # Set if each model continued its own conversation; `context` is then the first one.
    model_contexts: tuple[tuple[Turn, ...], ...] | None = None


def get_read_columns(log: Log, models: list[SelectedModel]) -> list[str]:
    """Return the columns that `decode_row` reads, besides the context."""
    return [
        schema.ROW,
        *(name for name in schema.ROW_DEFAULTS if name != schema.CONTEXT),
        *map(schema.get_score_column, range(len(log.score_names))),
        *map(schema.get_metadata_column, range(len(log.metadata_names))),
        *(name for model in models for name in get_output_columns(model)),
    ]


def get_output_columns(model: SelectedModel) -> list[str]:
    columns = model.columns
    common = [columns.reply, columns.error, columns.asked]
    if model.type == OutputType.PARSE:
        return [*common, columns.intent, columns.slots, columns.slot_texts, columns.ranking]
    return [*common, columns.details, columns.reasoning]


def decode_row(
    log: Log, models: list[SelectedModel], record: ColumnValues, contexts: list[tuple[Turn, ...]]
) -> Row:
    """`contexts` has one entry, or one per model."""
    expected, time = record[schema.EXPECTED_INTENT], record[schema.TIME]
    expected_slots = _decode_slots(record[schema.EXPECTED_SLOTS], "")
    return Row(
        number=record[schema.ROW],
        id=record[schema.ID],
        query=record[schema.QUERY],
        context=contexts[0],
        model_contexts=tuple(contexts) if len(set(contexts)) > 1 else None,
        outputs=tuple(decode_output(model, record) for model in models),
        time=time and time.replace(tzinfo=UTC),
        reference=record[schema.REFERENCE],
        expected=None if expected is None else Parse(expected, expected_slots),
        fold=record[schema.FOLD],
        scores={
            name: record[schema.get_score_column(index)]
            for index, name in enumerate(log.score_names)
        },
        metadata={
            name: record[schema.get_metadata_column(index)] or ""
            for index, name in enumerate(log.metadata_names)
        },
    )


def decode_output(model: SelectedModel, record: ColumnValues) -> Output:
    columns = model.columns
    text = record[columns.intent if model.type == OutputType.PARSE else columns.reply]
    if text is None:
        return Failed(record[columns.error] or "") if record[columns.asked] else NotAsked()
    if model.type == OutputType.PARSE:
        ranking = tuple(Candidate(**entry) for entry in record[columns.ranking])
        return Parse(
            text,
            _decode_slots(record[columns.slots], record[columns.slot_texts]),
            "" if record[columns.reply] == text else record[columns.reply],
            () if ranking == (Candidate(text),) else ranking,
        )
    details = json.loads(record[columns.details] or "{}")
    if model.type == OutputType.RESULTS:
        return ResultList.from_json({"results": details.get("results", [])[: model.top_k]})
    return Reply.from_json(details | {"reply": text, "reasoning": record[columns.reasoning]})


def decode_turns(text: str | None) -> tuple[Turn, ...]:
    return load_turns(json.loads(text)) if text else ()


def _decode_slots(slots: str | None, texts: str) -> tuple[Slot, ...]:
    if not slots:
        return ()
    entries = json.loads(slots)
    spans = json.loads(texts) if texts else [""] * len(entries)
    return tuple(
        Slot(entry["name"], entry["value"], span or "")
        for entry, span in zip(entries, spans, strict=True)
    )


def encode_row(log: Log, row: Row) -> ColumnValues:
    record: ColumnValues = {
        schema.ID: row.id,
        schema.QUERY: row.query,
        schema.CONTEXT: dump_storable_json(dump_turns(row.context)) if row.context else "",
        schema.TIME: row.time and row.time.astimezone(UTC).replace(tzinfo=None).isoformat(),
        schema.EXPECTED_INTENT: row.expected and row.expected.intent,
        schema.EXPECTED_SLOTS: _encode_slots(row.expected.slots)[0] if row.expected else "",
        schema.FOLD: row.fold,
        schema.REFERENCE: row.reference,
    }
    for index, name in enumerate(log.score_names):
        record[schema.get_score_column(index)] = row.scores.get(name)
    for index, name in enumerate(log.metadata_names):
        record[schema.get_metadata_column(index)] = row.metadata.get(name)
    for index, output in enumerate(row.outputs):
        record |= encode_output(schema.ModelColumns(index), output)
    return record


def encode_output(columns: schema.ModelColumns, output: Output) -> ColumnValues:
    match output:
        case Parse():
            slots, slot_texts = _encode_slots(output.slots)
            return {
                columns.intent: _normalize_text(output.intent),
                columns.slots: slots,
                columns.slot_texts: slot_texts,
                columns.reply: _normalize_text(output.reply) or None,
                columns.ranking: output.to_json().get("ranking"),
            }
        case Reply():
            evidence = output.get_evidence()
            return {
                columns.reply: _normalize_text(output.text),
                columns.details: dump_storable_json(evidence) if evidence else None,
                columns.reasoning: output.reasoning or None,
            }
        case ResultList():
            details = dump_storable_json(output.to_json()) if output.entries else None
            return {columns.reply: "", columns.details: details}
        case Failed():
            return {columns.error: output.reason or None}
        case NotAsked():
            return {columns.asked: False}


def _encode_slots(slots: tuple[Slot, ...]) -> tuple[str, str]:
    if not slots:
        return "", ""
    ordered = sorted(slots)
    pairs = dump_storable_json([{"name": slot.name, "value": slot.value} for slot in ordered])
    has_spans = any(slot.text != slot.value for slot in ordered)
    return pairs, dump_storable_json([slot.text for slot in ordered]) if has_spans else ""


def _normalize_text(text: str) -> str:
    """Normalize as an import does, so that a replayed output can equal an imported one."""
    return unicodedata.normalize("NFC", text.strip().strip("\ufeff"))


def dump_storable_json(value: object) -> str:
    """Return compact JSON, without the NULs and lone surrogates that databases refuse."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    if r"\u0000" in text:  # an even number of backslashes before it are escaped ones
        text = re.sub(r"(?<!\\)((?:\\\\)*)(?:\\u0000)+", r"\1", text)
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)
