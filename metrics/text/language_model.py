"""A character n-gram model with interpolated Kneser-Ney smoothing, and perplexity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
Keys = NDArray[np.uint64]

ORDER = 5
BATCH_SIZE = 500  # sentences scored at a time
# Stored models depend on these three. Whitespace is normalized, so no text contains a marker.
START, END = "\t", "\n"
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def compute_perplexity(log_probabilities: FloatArray, token_count: int) -> float | None:
    """Pooled over all tokens. None without tokens, or where a probability is zero."""
    total = float(np.sum(log_probabilities))
    return math.exp(-total / token_count) if token_count and math.isfinite(total) else None


@dataclass(frozen=True)
class Level:
    """One length of n-gram: P(character | context) = share + backoff * P(one level down)."""

    grams: Keys  # sorted
    shares: NDArray[np.float32]
    contexts: Keys  # sorted
    backoffs: NDArray[np.float32]


@dataclass(frozen=True)
class LanguageModel:
    levels: Sequence[Level]  # from single characters up

    @classmethod
    def train(cls, sentences: Sequence[str]) -> LanguageModel:
        codes, positions = _encode_sentences(sentences, ORDER)
        levels = []
        for length in range(ORDER, 0, -1):
            keys = _hash_ngrams(codes, positions, length)
            grams, first, counts = np.unique(keys, return_index=True, return_counts=True)
            # With one position kept for each distinct n-gram, the next level counts how many
            # different characters an n-gram follows, not how often it occurs.
            positions = positions[first]
            contexts, context_indexes = np.unique(
                _hash_ngrams(codes, positions - 1, length - 1), return_inverse=True
            )
            discount, totals = _estimate_discount(counts), np.bincount(context_indexes, counts)
            shares = (counts - discount) / totals[context_indexes]
            backoffs = discount * np.bincount(context_indexes) / totals
            levels.append(Level(grams, shares.astype("f4"), contexts, backoffs.astype("f4")))
        return cls(levels[::-1])

    def compute_probabilities(self, sentences: Sequence[str]) -> FloatArray:
        """Return the probability of every character and end marker, concatenated."""
        codes, positions = _encode_sentences(sentences, len(self.levels))
        # All characters that training never saw are one more symbol.
        probabilities = np.full(len(positions), 1 / (len(self.levels[0].grams) + 1))
        for length, level in enumerate(self.levels, 1):
            probabilities *= _look_up_values(
                level.contexts, level.backoffs, _hash_ngrams(codes, positions - 1, length - 1), 1
            )
            probabilities += _look_up_values(
                level.grams, level.shares, _hash_ngrams(codes, positions, length), 0
            )
        return probabilities

    def score(self, sentences: Sequence[str]) -> tuple[FloatArray, NDArray[np.int64]]:
        """Return each sentence's log probability and its length, counting the end marker."""
        token_counts = np.array(
            [len(_normalize_whitespace(sentence)) + 1 for sentence in sentences], dtype=np.int64
        )
        totals = np.empty(len(sentences))
        for start in range(0, len(sentences), BATCH_SIZE):
            batch = slice(start, start + BATCH_SIZE)
            logs = np.log(self.compute_probabilities(sentences[batch]))
            totals[batch] = np.add.reduceat(
                logs, np.cumsum(token_counts[batch]) - token_counts[batch]
            )
        return totals, token_counts


def _normalize_whitespace(sentence: str) -> str:
    return " ".join(sentence.split())


def _encode_sentences(
    sentences: Sequence[str], order: int
) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
    """The padded sentences as code points, and the positions of those that the model predicts."""
    text = "".join(
        START * (order - 1) + _normalize_whitespace(sentence) + END for sentence in sentences
    )
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), dtype="<u4")
    return codes, np.flatnonzero(codes != ord(START))


def _hash_ngrams(codes: NDArray[np.uint32], positions: NDArray[np.intp], length: int) -> Keys:
    """A 64-bit hash of the `length` characters that end at each position."""
    keys = np.zeros(len(positions), dtype=np.uint64)
    for offset in range(length):
        keys += codes[positions - offset]
        keys *= MULTIPLIER
    return keys


def _estimate_discount(counts: NDArray[np.intp]) -> float:
    """Return Ney's estimate, smoothed away from 0 and 1 for tiny or repetitive corpora."""
    once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
    return float((once + 1) / (once + 2 * twice + 2))


def _look_up_values(
    keys: Keys, values: NDArray[np.float32], queries: Keys, default: int
) -> FloatArray:
    indexes = np.minimum(np.searchsorted(keys, queries), len(keys) - 1)
    return np.where(keys[indexes] == queries, values[indexes], np.float64(default))
