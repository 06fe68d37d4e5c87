"""Leader clustering of queries by character n-grams, with or without word spacing."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, starmap
from math import fsum, log, sqrt

from metrics.text.tokens import UNSPACED

MIN_SIMILARITY = 0.35  # the cosine from which a query joins a group
# With these bounds time grows with the number of queries, not with its square.
MAX_POSTING_LENGTH = 30
MAX_CANDIDATE_COUNT = 8

_RUNS = re.compile(rf"([{UNSPACED}]+)|([^\W_{UNSPACED}]+)")


def group_similar(
    queries: Sequence[str], fixed_groups: Mapping[str, int] = frozendict()
) -> list[list[int]]:
    """Return groups of indexes. A query joins its most similar leader, or starts a new group.

    Pass the most important queries first. Comparing only with leaders prevents chaining.
    A query in `fixed_groups` stays in the group with that number, whose first query leads it.
    """
    features = {query: _extract_features(query) for query in queries}
    document_frequencies = Counter(chain.from_iterable(features.values()))
    leaders = _LeaderIndex(
        {
            name: (1 + log((1 + len(features)) / (1 + count))) ** 2
            for name, count in document_frequencies.items()
        }
    )
    leader_numbers: dict[int, int] = {}
    group_numbers: dict[str, int] = {}
    for query, number in fixed_groups.items():
        if number not in leader_numbers:
            leader_numbers[number] = leaders.add_leader(features[query])
        group_numbers[query] = leader_numbers[number]
    for query, ngrams in features.items():
        if query not in group_numbers:
            group_numbers[query] = leaders.assign_group(ngrams)
    groups = defaultdict(list)
    for index, query in enumerate(queries):
        groups[group_numbers[query]].append(index)
    return list(groups.values())


class _LeaderIndex:
    """A query's vector has the inverse document frequency (IDF) of each of its n-grams."""

    def __init__(self, squared_idf: dict[str, float]) -> None:
        self.squared_idf = squared_idf
        self.leaders: list[tuple[frozenset[str], float]] = []  # n-grams and vector length
        self.postings: defaultdict[str, list[int]] = defaultdict(list)

    def assign_group(self, ngrams: Sequence[str]) -> int:
        """Return the number of the nearest leader; the query becomes one if none is near."""
        ngram_set, length = frozenset(ngrams), sqrt(self._sum_squares(ngrams))
        overlaps = Counter(chain.from_iterable(map(self.postings.__getitem__, ngrams)))
        candidates = sorted(overlaps, key=overlaps.__getitem__, reverse=True)
        cosines = {}
        for number in candidates[:MAX_CANDIDATE_COUNT]:
            leader_ngrams, leader_length = self.leaders[number]
            dot_product = self._sum_squares(ngram_set & leader_ngrams)
            cosines[number] = dot_product / (length * leader_length)
        if max(cosines.values(), default=0) >= MIN_SIMILARITY:
            return max(cosines, key=cosines.__getitem__)
        return self.add_leader(ngrams)

    def add_leader(self, ngrams: Sequence[str]) -> int:
        number = len(self.leaders)
        self.leaders.append((frozenset(ngrams), sqrt(self._sum_squares(ngrams))))
        for posting in map(self.postings.__getitem__, ngrams):
            if len(posting) < MAX_POSTING_LENGTH:
                posting.append(number)
        return number

    def _sum_squares(self, ngrams: Iterable[str]) -> float:
        return fsum(map(self.squared_idf.__getitem__, ngrams))


def _extract_features(query: str) -> list[str]:
    text = re.sub(r"\d+", "0", unicodedata.normalize("NFKC", query[:500]).casefold())
    return sorted(set().union(*starmap(_extract_ngrams, _RUNS.findall(text))))


@lru_cache(maxsize=4096)
def _extract_ngrams(unspaced: str, word: str) -> frozenset[str]:
    """Return letter n-grams, which tolerate typos; for unspaced scripts, 1- and 2-grams."""
    text, sizes = (unspaced, (1, 2)) if unspaced else (f" {word} ", (3, 5))
    return frozenset(text[i : i + size] for size in sizes for i in range(len(text) - size + 1))
