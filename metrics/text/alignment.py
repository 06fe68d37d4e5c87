"""Aligning many reference sentences with their outputs at once.

An alignment has the fewest edits, then the fewest substitutions, and then prefers, from left to
right, a match, a deletion, an insertion and a substitution. Libraries break these ties in other
ways, which changes the number of moves.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.int64]

MAX_TOKENS = 5_000  # per sentence; the dynamic programming table is quadratic in it
MAX_BATCH_CELLS = 1_000_000


@dataclass(frozen=True)
class EncodedSentences:
    """The token ids of many sentences, concatenated."""

    tokens: IntArray
    lengths: IntArray
    ends: IntArray

    @classmethod
    def from_tokens(
        cls, sentences: Iterable[Sequence[str]], vocabulary: dict[str, int]
    ) -> EncodedSentences:
        tokens: list[int] = []
        ends = []
        get_token_id = vocabulary.__getitem__
        for sentence in sentences:
            tokens += map(get_token_id, sentence)
            ends.append(len(tokens))
        end_offsets = np.array(ends, dtype=np.int64)
        return cls(np.array(tokens, dtype=np.int64), np.diff(end_offsets, prepend=0), end_offsets)

    def get_slice(self, sentence: int) -> slice:
        return slice(self.ends[sentence] - self.lengths[sentence], self.ends[sentence])

    def get_sentence_indexes(self) -> IntArray:
        """Return the sentence index of each token."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def get_reversed_columns(self, batch: IntArray) -> IntArray:
        """Return one column per sentence with its tokens reversed, padded to equal length."""
        steps = np.arange(1, self.lengths[batch].max() + 1)
        return self.tokens.take(self.ends[batch] - steps[:, None], mode="clip")


@dataclass(frozen=True)
class Alignments:
    references: EncodedSentences
    outputs: EncodedSentences
    output_indexes: IntArray  # for each reference token, its index in outputs.tokens or -1

    def get_output_indexes(self, sentence: int) -> list[int | None]:
        """Return each reference token's aligned output position; None if it was deleted."""
        start = int(self.outputs.get_slice(sentence).start)
        output_indexes = self.output_indexes[self.references.get_slice(sentence)].tolist()
        return [
            None if output_index < 0 else output_index - start for output_index in output_indexes
        ]


def align(references: Iterable[Sequence[str]], outputs: Iterable[Sequence[str]]) -> Alignments:
    vocabulary: dict[str, int] = defaultdict(count().__next__)
    encoded_references = EncodedSentences.from_tokens(references, vocabulary)
    encoded_outputs = EncodedSentences.from_tokens(outputs, vocabulary)
    if len(encoded_references.lengths) != len(encoded_outputs.lengths):
        raise ValueError("`references` and `outputs` must have the same length.")
    output_indexes = np.full(len(encoded_references.tokens), -1)
    for batch in _iter_batches(encoded_references.lengths, encoded_outputs.lengths):
        _trace_back(encoded_references, encoded_outputs, batch, output_indexes)
    return Alignments(encoded_references, encoded_outputs, output_indexes)


def _iter_batches(heights: IntArray, widths: IntArray) -> Iterator[IntArray]:
    """Batch sentences of similar length, to minimize padding."""
    pairs = np.flatnonzero((heights > 0) & (widths > 0))
    sizes = np.ceil(3 * np.log2([heights[pairs], widths[pairs]])).astype(np.int64)
    groups = sizes[0] * 100 + sizes[1]
    for group in np.unique(groups):
        members = pairs[groups == group]
        cells = (heights[members].max() + 1) * (widths[members].max() + 1)
        step = max(1, MAX_BATCH_CELLS // cells)
        for start in range(0, len(members), step):
            yield members[start : start + step]


def _compute_savings(reference: IntArray, output: IntArray) -> NDArray[np.int32]:
    """[i, j, s]: the most that pairing saves on the last i and j tokens of sentence s.

    An edit costs more than any number of ties, and a substitution one more than that. The saving
    is against deleting and inserting everything, so a row is a running maximum.
    """
    edit = len(reference) + 1
    match, substitution = np.int32(2 * edit), np.int32(edit - 1)
    table = np.zeros((len(reference) + 1, len(output) + 1, output.shape[1]), dtype=np.int32)
    for i, token in enumerate(reference):
        paired = table[i, :-1] + np.where(output == token, match, substitution)
        np.maximum.accumulate(np.maximum(paired, table[i, 1:]), axis=0, out=table[i + 1, 1:])
    return table


def _trace_back(
    references: EncodedSentences,
    outputs: EncodedSentences,
    batch: IntArray,
    output_indexes: IntArray,
) -> None:
    """Trace all optimal paths of `batch` at once and write them to `output_indexes`."""
    table = _compute_savings(
        references.get_reversed_columns(batch), outputs.get_reversed_columns(batch)
    )
    column = np.arange(len(batch))
    i, j = references.lengths[batch], outputs.lengths[batch]  # remaining token counts
    while len(column):
        reference_offsets = references.ends[batch[column]] - i
        output_offsets = outputs.ends[batch[column]] - j
        best = table[i, j, column]
        differ = references.tokens[reference_offsets] != outputs.tokens[output_offsets]
        delete = differ & (table[i - 1, j, column] == best)
        insert = differ & ~delete & (table[i, j - 1, column] == best)
        output_indexes[reference_offsets] = np.where(delete | insert, -1, output_offsets)
        i, j = i - ~insert, j - ~delete
        unfinished = (i > 0) & (j > 0)
        i, j, column = i[unfinished], j[unfinished], column[unfinished]
