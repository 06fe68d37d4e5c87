from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metrics.stats.intent_baseline import predict_splits, vectorize_phrases
from metrics.stats.intent_outcomes import (
    NO_INTENT,
    Outcome,
    Predictions,
    classify_outcomes,
    count_outcomes,
)
from metrics.stats.intent_thresholds import compute_threshold_curve

CODES = {None: NO_INTENT, "cancel": 1, "pay": 2, "refund": 3}


def build_arrays(phrases):
    """From (expected, {intent: score}) for each phrase."""
    ranked = [
        [*sorted(scores.items(), key=lambda entry: (-entry[1], entry[0])), *[(None, np.nan)] * 2]
        for _, scores in phrases
    ]
    columns = []
    for rank in (0, 1):
        columns.append(np.array([CODES[predictions[rank][0]] for predictions in ranked], int))
        columns.append(np.array([predictions[rank][1] for predictions in ranked], float))
    return np.array([CODES[expected] for expected, _ in phrases], int), Predictions(*columns)


def test_reference_values(reference_values):
    for case in reference_values["intent_outcomes"]["cases"]:
        phrases = [(p["expected"], p["scores"]) for p in case["input"]["phrases"]]
        actual = classify_outcomes(*build_arrays(phrases), case["input"]["threshold"])
        expected = dict(case["expected"])

        assert [Outcome(code).name.lower() for code in actual] == expected.pop("outcomes")
        assert asdict(count_outcomes(actual)) == pytest.approx(expected, abs=1e-9)


def test_prediction_without_score_passes_every_threshold():
    phrases = build_arrays([("pay", {"pay": np.nan})])

    assert classify_outcomes(*phrases, 0.99).tolist() == [Outcome.TRUE_MATCH_SINGLE]
    assert compute_threshold_curve(*phrases) is None


def test_best_threshold_is_shortest_equivalent_decimal():
    curve = compute_threshold_curve(
        *build_arrays([(None, {"pay": 0.4123}), ("pay", {"pay": 0.4391})])
    )
    assert (curve.best.threshold, curve.best.f1, curve.best.coverage) == (0.43, 1, 0.5)


SCORES = st.dictionaries(st.sampled_from(["pay", "refund"]), st.floats(-2, 100), min_size=1)


@given(st.lists(st.tuples(st.sampled_from(list(CODES)), SCORES), max_size=12))
def test_best_threshold_maximizes_f1(phrases):
    expected, predictions = build_arrays(
        [("pay", {"pay": 0.5}), ("pay", {"pay": np.nan}), *phrases]
    )

    def compute_f1(threshold):
        predicted, _ = predictions.get_candidates(threshold)
        correct_count = ((predicted == expected) & (expected != NO_INTENT)).sum()
        return 2 * correct_count / ((predicted != NO_INTENT).sum() + (expected != NO_INTENT).sum())

    curve = compute_threshold_curve(expected, predictions)
    assert curve.best.f1 == compute_f1(curve.best.threshold)
    assert curve.best.f1 == max(
        compute_f1(score) for score in predictions.first_score if not np.isnan(score)
    )
    assert all(point.f1 == compute_f1(point.threshold) for point in curve.points[::10])


def test_baseline_handles_chinese_and_unseen_classes():
    phrases = ["今天天气怎么样", "北京的天气", "放一首歌", "我想听歌"]
    features = vectorize_phrases([*phrases, "上海明天天气", "来首歌"])
    labels = np.array([0, 0, 2, 2])
    [scores] = predict_splits(features, labels, [np.split(np.arange(6), [4])], class_count=3)

    assert scores.argmax(axis=1).tolist() == [0, 2]
    assert scores[:, 1].tolist() == [0, 0]
    assert scores.sum(axis=1) == pytest.approx(1)
