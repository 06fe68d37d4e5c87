"""Simple and Generation String Accuracy (Bangalore, Rambow and Whittaker, 2000)."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metrics.text.alignment import Alignments, IntArray, align
from metrics.text.tokens import tokenize


@dataclass(frozen=True)
class EditCounts:
    """Counts for each sentence. A move is also one of its insertions and one of its deletions."""

    length: IntArray  # of the reference
    insertions: IntArray
    deletions: IntArray
    substitutions: IntArray
    moves: IntArray

    @property
    def simple_accuracy(self) -> NDArray[np.float64]:
        return self._compute_accuracy(self.insertions + self.deletions + self.substitutions)

    @property
    def generation_accuracy(self) -> NDArray[np.float64]:
        return self._compute_accuracy(
            self.insertions + self.deletions + self.substitutions - self.moves
        )

    def _compute_accuracy(self, edits: IntArray) -> NDArray[np.float64]:
        """Return 1 - edits / length, unclamped; NaN for an empty reference."""
        share: NDArray[np.float64] = edits / np.where(self.length > 0, self.length, np.nan)
        return 1 - share


def count_string_edits(references: Iterable[str], outputs: Iterable[str]) -> EditCounts:
    return count_edits(align(map(tokenize, references), map(tokenize, outputs)))


def count_edits(alignments: Alignments) -> EditCounts:
    references = alignments.references
    outputs = alignments.outputs
    output_indexes = alignments.output_indexes
    sentence_count = len(references.lengths)
    sentence_indexes = references.get_sentence_indexes()
    paired = output_indexes >= 0
    inserted = np.ones(len(outputs.tokens), dtype=bool)
    inserted[output_indexes[paired]] = False
    replaced = references.tokens[paired] != outputs.tokens[output_indexes[paired]]

    # A token moved as often as it was both deleted from and inserted into the same sentence.
    deleted_keys = references.tokens[~paired] * sentence_count + sentence_indexes[~paired]
    inserted_keys = (
        outputs.tokens[inserted] * sentence_count + outputs.get_sentence_indexes()[inserted]
    )
    deleted_keys, deleted_counts = np.unique(deleted_keys, return_counts=True)
    inserted_keys, inserted_counts = np.unique(inserted_keys, return_counts=True)
    shared_keys, left, right = np.intersect1d(
        deleted_keys, inserted_keys, assume_unique=True, return_indices=True
    )
    moved = np.repeat(
        shared_keys % sentence_count, np.minimum(deleted_counts[left], inserted_counts[right])
    )

    pair_counts = np.bincount(sentence_indexes[paired], minlength=sentence_count)
    return EditCounts(
        length=references.lengths,
        insertions=outputs.lengths - pair_counts,
        deletions=references.lengths - pair_counts,
        substitutions=np.bincount(sentence_indexes[paired][replaced], minlength=sentence_count),
        moves=np.bincount(moved, minlength=sentence_count),
    )


@dataclass(frozen=True)
class AlignmentStep:
    """One column of an alignment. A deletion has no output, and an insertion no reference."""

    reference: str
    output: str
    moved: bool = False

    @property
    def kind(self) -> str:
        if not self.output:
            return "deletion"
        if not self.reference:
            return "insertion"
        return "match" if self.reference == self.output else "substitution"


def build_alignment_steps(
    references: Iterable[str], outputs: Iterable[str]
) -> list[list[AlignmentStep]]:
    """Return the alignment of each pair as steps, for display."""
    reference_tokens, output_tokens = list(map(tokenize, references)), list(map(tokenize, outputs))
    alignments = align(reference_tokens, output_tokens)
    return [
        _build_steps(
            reference_tokens[index], output_tokens[index], alignments.get_output_indexes(index)
        )
        for index in range(len(reference_tokens))
    ]


def _build_steps(
    reference: list[str], output: list[str], output_indexes: list[int | None]
) -> list[AlignmentStep]:
    columns: list[tuple[str, str]] = []
    next_index = 0
    for token, output_index in zip(reference, output_indexes, strict=True):
        if output_index is None:
            columns.append((token, ""))
        else:
            columns += [("", extra) for extra in output[next_index:output_index]]
            columns.append((token, output[output_index]))
            next_index = output_index + 1
    columns += [("", extra) for extra in output[next_index:]]

    totals, seen = Counter(columns), Counter[tuple[str, str]]()
    steps = []
    for reference_token, output_token in columns:
        seen[reference_token, output_token] += 1
        moved = (
            not (reference_token and output_token)
            and seen[reference_token, output_token] <= totals[output_token, reference_token]
        )
        steps.append(AlignmentStep(reference_token, output_token, moved))
    return steps
