"""Per-sentence scores: as a table, and in the two files of a text run."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any
from uuid import uuid4

import numpy as np
from django.core.files import File

from metrics.scoring.definitions import EDITS, SCORES
from metrics.scoring.models import TextRun
from metrics.scoring.scores import Columns, Scores
from metrics.text.accuracy import AlignmentStep, build_alignment_steps

MAX_PAGE_SIZE = 50
PAGE_TEXT_BYTES = 7000
TEXTS = ["input", "reference", "reply"]
COUNTS = [f"{kind}_{edit}" for kind in ("string", "tree") for edit in EDITS]

Texts = list[str]  # one sentence's, in the order of TEXTS


def iter_texts(scores: Scores) -> Iterator[Texts]:
    replies = scores.replies
    for texts in replies.models.values():
        for row, text in texts.items():
            yield [replies.inputs.get(row, ""), replies.references.get(row, ""), text]


def build_sentence_table(
    models: Mapping[str, Columns], texts: Iterator[Texts]
) -> tuple[list[str], Iterator[list[Any]]]:
    """The column names, and a row for each of every model's sentences."""
    names = [name for name in (*SCORES, *COUNTS) if name in next(iter(models.values()))]

    def iter_rows() -> Iterator[list[Any]]:
        for model, columns in models.items():
            for index, row in enumerate(columns["row"].tolist()):
                yield [
                    model,
                    row,
                    *next(texts),
                    *(_get_value(columns, name, index) for name in names),
                ]

    return ["model", "row", *TEXTS, *names], iter_rows()


def _get_value(columns: Columns, name: str, index: int) -> float | None:
    value = float(columns[name][index])
    return None if math.isnan(value) else int(value) if name in COUNTS else value


def save_sentences(run: TextRun, scores: Scores) -> None:
    """Write texts as JSON Lines, and scores with each line's byte offset as a NumPy archive."""
    name, offsets = uuid4().hex, [0]
    with TemporaryFile() as file:
        for texts in iter_texts(scores):
            offsets.append(
                offsets[-1] + file.write(json.dumps(texts, ensure_ascii=False).encode() + b"\n")
            )
        run.texts.save(f"{name}.jsonl", File(file), save=False)
    arrays: dict[str, Any] = {}
    for index, columns in enumerate(scores.columns.values()):
        count = len(columns["row"])
        arrays |= {f"{index}.{key}": values for key, values in columns.items()}
        arrays[f"{index}.start"], offsets = np.array(offsets[:count]), offsets[count:]
    with TemporaryFile() as file:
        np.savez(file, **arrays)
        run.numbers.save(f"{name}.npz", File(file), save=False)


def load_columns(run: TextRun, models: Iterable[str]) -> dict[str, Columns]:
    with run.numbers.open("rb") as file, np.load(file, allow_pickle=False) as arrays:

        def read_columns(prefix: str) -> Columns:
            return {k.removeprefix(prefix): arrays[k] for k in arrays.files if k.startswith(prefix)}

        return {model: read_columns(f"{run.model_names.index(model)}.") for model in models}


def load_texts(run: TextRun) -> Iterator[Texts]:
    with run.texts.open("rb") as file:
        yield from map(json.loads, file)


@dataclass(frozen=True)
class Sentence:
    row: int
    input: str
    reply: str
    steps: list[AlignmentStep]  # empty without a reference
    scores: list[tuple[str, float | None]]  # each with its label
    edits: list[tuple[str, str, float]]  # the kind, its label and how many


def get_page_size(run: TextRun) -> int:
    """Return fewer sentences for long texts, whose alignments have markup for every token."""
    sentence_count = sum(model["sentences"] for model in run.summary["models"].values())
    return int(min(MAX_PAGE_SIZE, 1 + PAGE_TEXT_BYTES * sentence_count // run.texts.size))


def sort_worst_first(columns: Columns, score: str) -> Sequence[int]:
    """Return sentence indexes, in their original order if `score` is empty."""
    if not score:
        return range(len(columns["row"]))
    sign = -1 if score == "perplexity" else 1
    return list(np.argsort(sign * columns[score], kind="stable").tolist())


def load_sentences(run: TextRun, columns: Columns, indexes: Sequence[int]) -> list[Sentence]:
    with run.texts.open("rb") as file:
        texts = []
        for index in indexes:
            file.seek(int(columns["start"][index]))
            texts.append(json.loads(file.readline()))
    steps = build_alignment_steps([t[1] for t in texts], [t[2] if t[1] else "" for t in texts])
    return [
        Sentence(
            int(columns["row"][index]),
            query,
            reply,
            alignment,
            [
                (str(SCORES[name]), _get_value(columns, name, index))
                for name in SCORES
                if name in columns
            ],
            [
                (edit, str(label), count)
                for edit, label in EDITS.items()
                if reference and (count := _get_value(columns, f"string_{edit}", index))
            ],
        )
        for index, (query, reference, reply), alignment in zip(indexes, texts, steps, strict=True)
    ]
