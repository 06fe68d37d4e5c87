import pytest

from annotation.studies.schedule import plan_rounds
from metrics.stats.estimates import Z_95


def test_default_schedule():
    schedule = plan_rounds(200, differing_count=5000)
    assert schedule.round_sizes == [40, 60, 80, 100, 125, 150, 175, 200]
    assert schedule.traffic_sizes == [100, 100, 100, 100, 125, 150, 175, 200]
    expected = [2.71, 2.61, 2.53, 2.48, 2.42, 2.38, 2.34, 2.31]
    assert schedule.critical_values == pytest.approx(expected, abs=0.005)
    assert schedule.futility_bounds == pytest.approx([0] * 3 + [0.198] * 5, abs=0.0005)


def test_schedule_ends_at_the_differing_rows_and_corrects_for_candidates():
    assert plan_rounds(100, differing_count=70).round_sizes == [40, 50, 63, 70]
    assert plan_rounds(200, differing_count=40).critical_values == [Z_95]
    # The normal quantile of 1 - 0.025 / 4.
    assert plan_rounds(None, 500, 4).critical_values == pytest.approx([2.4977], abs=1e-4)
