"""A classifier of matched against mismatched (input, reply) pairs.

It has two features. The first is the dot product of the two sentences' summed n-gram embeddings,
learned separately for inputs and replies: a low-rank weight for every n-gram pair, at a cost linear
in sentence length. The second is the IDF-weighted cosine similarity of their n-grams.
"""

import math
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, repeat

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array
lazy from scipy.special import expit
lazy from sklearn.linear_model import LogisticRegression
lazy from threadpoolctl import threadpool_limits

from metrics.text.tokens import UNSPACED

Pair = tuple[str, str]  # an input and a reply
Vectors = NDArray[np.float32]

MAX_VOCABULARY_SIZE = 60_000
DIMENSIONS = 48
BATCH_SIZE = 128
EPOCH_COUNT = 12
MAX_STEPS = 6_000
LEARNING_RATE = 0.05
SCORING_BATCH_SIZE = 500

# Stored models depend on this.
_WORD = re.compile(rf"[^\W_{UNSPACED}]+|[^\s_]")


def extract_ngrams(sentence: str) -> set[str]:
    """Return the lower-case unigrams and bigrams, with start and end markers."""
    words = ["<s>", *_WORD.findall(sentence.lower()), "</s>"]
    return {*words[:-1], *map(" ".join, pairwise(words))}


def mismatch_replies(pairs: Sequence[Pair], rng: np.random.Generator) -> list[Pair]:
    """Pair each input with another input's reply, omitting pairs whose reply is unchanged."""
    order = [pairs[n] for n in rng.permutation(len(pairs)).tolist()]
    return [
        (query, other)
        for (query, reply), (_, other) in zip(order, order[1:] + order[:1], strict=True)
        if other != reply
    ]


@dataclass(frozen=True)
class Discriminator:
    vocabulary: Sequence[str]  # the commonest n-grams first
    idf: NDArray[np.float64]  # the inverse document frequency of each
    input_vectors: Vectors
    reply_vectors: Vectors
    weights: NDArray[np.float64]  # of `_compute_features`, and then the intercept

    @classmethod
    def train(
        cls, pairs: Sequence[Pair], calibration_pairs: Sequence[Pair], rng: np.random.Generator
    ) -> Discriminator:
        """Train the embeddings on `pairs`, and the feature weights on `calibration_pairs`."""
        counts = Counter(
            ngram for pair in pairs for sentence in pair for ngram in extract_ngrams(sentence)
        )
        vocabulary = sorted(counts, key=lambda ngram: (-counts[ngram], ngram))[:MAX_VOCABULARY_SIZE]
        idf = np.log(1 + 2 * len(pairs) / np.array([counts[ngram] for ngram in vocabulary]))
        vectors = rng.normal(0, 0.05, (2, len(vocabulary), DIMENSIONS)).astype(np.float32)
        model = cls(vocabulary, idf, vectors[0], vectors[1], np.zeros(4))
        with threadpool_limits(1):  # BLAS threads slow down products this small
            model._train_embeddings(pairs, rng)

        mismatched_pairs = [
            pair for _ in range(4) for pair in mismatch_replies(calibration_pairs, rng)
        ]
        if mismatched_pairs:  # otherwise all replies are equal, and every score is 0.5
            labels = [1] * len(calibration_pairs) + [0] * len(mismatched_pairs)
            classifier = LogisticRegression(class_weight="balanced", alpha=0.1, max_iter=1_000)
            classifier.fit(model._compute_features([*calibration_pairs, *mismatched_pairs]), labels)
            model.weights[:] = np.append(classifier.coef_, classifier.intercept_)
        return model

    def score(self, pairs: Sequence[Pair]) -> NDArray[np.float64]:
        """Return the probability that each pair is matched, under equal class priors."""
        logits = np.empty(len(pairs))
        for start in range(0, len(pairs), SCORING_BATCH_SIZE):
            batch = slice(start, start + SCORING_BATCH_SIZE)
            logits[batch] = (
                self._compute_features(pairs[batch]) @ self.weights[:-1] + self.weights[-1]
            )
        return np.asarray(expit(logits))

    @cached_property
    def _ngram_indexes(self) -> dict[str, int]:
        return {ngram: index for index, ngram in enumerate(self.vocabulary)}

    def _vectorize_ngrams(self, sentences: Iterable[set[str]]) -> csr_array:
        """One row of unit length per sentence, with a column for each known n-gram."""
        ngram_indexes = self._ngram_indexes
        columns, ends = array("i"), [0]
        for sentence in sentences:
            columns.extend(
                sorted([ngram_indexes[ngram] for ngram in sentence if ngram in ngram_indexes])
            )
            ends.append(len(columns))
        sizes = np.diff(ends)  # never 0: every sentence has a start
        values = np.repeat((1 / np.sqrt(sizes)).astype(np.float32), sizes)
        return csr_array((values, columns, ends), shape=(len(sizes), len(ngram_indexes)))

    def _compute_features(self, pairs: Sequence[Pair]) -> NDArray[np.float64]:
        inputs = [extract_ngrams(pair[0]) for pair in pairs]
        replies = [extract_ngrams(pair[1]) for pair in pairs]
        input_embeddings = self._vectorize_ngrams(inputs) @ self.input_vectors
        reply_embeddings = self._vectorize_ngrams(replies) @ self.reply_vectors
        similarity = np.array(list(map(self._compute_similarity, inputs, replies, strict=True)))
        return np.column_stack(
            [(input_embeddings * reply_embeddings).sum(axis=1), similarity, np.sqrt(similarity)]
        )

    @cached_property
    def _squared_idf(self) -> dict[str, float]:
        return dict(zip(self.vocabulary, (self.idf**2).tolist(), strict=True))

    def _compute_similarity(self, first: set[str], second: set[str]) -> float:
        """Return the IDF-weighted cosine. Unknown n-grams, often names, get the highest IDF."""
        get_weight = self._squared_idf.get
        default_weights = repeat(self._squared_idf[self.vocabulary[-1]])
        shared, left, right = (
            math.fsum(map(get_weight, ngrams, default_weights, strict=False))
            for ngrams in (first & second, first, second)
        )
        return shared / math.sqrt(left * right)

    def _train_embeddings(self, pairs: Sequence[Pair], rng: np.random.Generator) -> None:
        """Run Adagrad on the logistic loss, with in-batch negative samples."""
        inputs = _EmbeddingOptimizer(
            self._vectorize_ngrams(extract_ngrams(pair[0]) for pair in pairs), self.input_vectors
        )
        replies = _EmbeddingOptimizer(
            self._vectorize_ngrams(extract_ngrams(pair[1]) for pair in pairs), self.reply_vectors
        )
        reply_hashes = np.array([hash(reply) for _, reply in pairs])
        batches = (
            batch
            for _ in range(EPOCH_COUNT)
            for batch in np.array_split(rng.permutation(len(pairs)), -(-len(pairs) // BATCH_SIZE))
        )
        for batch in islice(batches, MAX_STEPS):
            input_embeddings, reply_embeddings = inputs.forward(batch), replies.forward(batch)
            probabilities = expit(input_embeddings @ reply_embeddings.T)
            # An input's negative samples together have the weight of its positive one.
            errors = probabilities * (reply_hashes[batch] != reply_hashes[batch, None]) / len(batch)
            np.fill_diagonal(errors, probabilities.diagonal() - 1)
            inputs.backward(errors @ reply_embeddings)
            replies.backward(errors.T @ input_embeddings)


class _EmbeddingOptimizer:
    """Updates in place the vectors of one side, touching only the n-grams of each batch."""

    def __init__(self, matrix: csr_array, vectors: Vectors) -> None:
        self.matrix, self.vectors = matrix, vectors
        self.squared_gradient_sums = np.full(len(vectors), 0.01, dtype=np.float32)

    def forward(self, batch: NDArray[np.int64]) -> Vectors:
        rows = self.matrix[batch]
        self.active_indexes, columns = np.unique(rows.indices, return_inverse=True)
        self.rows = csr_array((rows.data, columns, rows.indptr))
        return np.asarray(self.rows @ self.vectors[self.active_indexes])

    def backward(self, errors: Vectors) -> None:
        gradient = self.rows.T @ errors
        self.squared_gradient_sums[self.active_indexes] += (gradient**2).mean(axis=1)
        self.vectors[self.active_indexes] -= (
            LEARNING_RATE
            * gradient
            / np.sqrt(self.squared_gradient_sums[self.active_indexes, None])
        )
