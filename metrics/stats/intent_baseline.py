"""A baseline intent classifier, for evaluating a train set without the team's own model."""

import warnings
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
lazy from scipy.sparse import csr_matrix
lazy from scipy.special import entr
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.feature_extraction.text import HashingVectorizer
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.preprocessing import normalize

from metrics.stats.numeric import FloatArray, IntArray

# There is a weight for each n-gram and class; only the most frequent n-grams are kept.
MAX_WEIGHT_COUNT = 2_000_000
MIN_NGRAM_COUNT = 4_000
# An epoch makes one update per class and non-zero feature. Small sets can afford more epochs.
UPDATE_BUDGET = 200_000_000
MIN_EPOCH_COUNT, MAX_EPOCH_COUNT = 10, 100
THREAD_COUNT = 2  # the solver releases the GIL; each thread holds a model


def vectorize_phrases(phrases: Sequence[str]) -> csr_matrix:
    """Return binary character n-gram features, which need no word segmenter for Chinese.

    Hashing is stateless, so all folds can share the result without leaking test data.
    """
    vectorizer = HashingVectorizer(
        analyzer="char_wb",
        ngram_range=(1, 5),
        n_features=2**30,
        binary=True,
        norm=None,
        dtype=np.float32,
    )
    hashed = vectorizer.transform(phrases)
    _, columns = np.unique(hashed.indices, return_inverse=True)
    return csr_matrix((hashed.data, columns, hashed.indptr))


def predict_splits(
    features: csr_matrix,
    labels: IntArray,
    splits: Iterable[tuple[IntArray, IntArray]],
    *,
    class_count: int,
) -> Generator[FloatArray]:
    """Yield the class probabilities of the test rows, for each pair of train and test indexes."""

    def predict_split(split: tuple[IntArray, IntArray]) -> FloatArray:
        train, test = split
        return _predict_probabilities(
            features[train], labels[train], test=features[test], class_count=class_count
        )

    # `catch_warnings` is not thread-safe, so it encloses all threads.
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ThreadPoolExecutor(THREAD_COUNT) as executor,
    ):
        yield from executor.map(predict_split, splits)


def _predict_probabilities(
    train: csr_matrix, labels: IntArray, *, test: csr_matrix, class_count: int
) -> FloatArray:
    """Fit on `train` and return class probabilities for `test`; 0 for classes not in `labels`."""
    probabilities = np.zeros((test.shape[0], class_count))
    classes = np.unique(labels)
    if len(classes) == 1:
        probabilities[:, classes] = 1
        return probabilities

    columns = _select_frequent_columns(
        train, max(MIN_NGRAM_COUNT, MAX_WEIGHT_COUNT // len(classes))
    )
    train, test = train[:, columns], test[:, columns]
    weights = _compute_concentration(train, labels)
    affordable_epochs = UPDATE_BUDGET // (train.nnz * len(classes))
    model = LogisticRegression(
        alpha=0.01,
        fit_intercept=False,  # a phrase without known n-grams favours no class
        solver="saga",
        max_iter=min(max(affordable_epochs, MIN_EPOCH_COUNT), MAX_EPOCH_COUNT),
        random_state=0,
    )
    model.fit(normalize(train.multiply(weights)), labels)
    probabilities[:, classes] = model.predict_proba(normalize(test.multiply(weights)))
    return probabilities


def _select_frequent_columns(features: csr_matrix, limit: int) -> IntArray:
    frequencies = np.bincount(features.indices)
    return np.argsort(-frequencies, kind="stable")[: min(limit, np.count_nonzero(frequencies))]


def _compute_concentration(features: csr_matrix, labels: IntArray) -> FloatArray:
    """Return 1 - normalized class entropy of each n-gram: 1 if a single class has it.

    Inverse document frequency would penalize the n-grams that a large class's phrases share.
    """
    _, rows, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    # The square root keeps a large class from dominating every frequent n-gram.
    membership = csr_matrix((1 / np.sqrt(sizes)[rows], (rows, np.arange(len(labels)))))
    distributions = normalize(membership @ features, norm="l1", axis=0)
    distributions.data = entr(distributions.data)
    entropies = np.asarray(distributions.sum(axis=0)).ravel() / np.log(len(sizes))
    return np.asarray(1 - entropies, np.float32)
