from metrics.stats.multiple_testing import get_holm_rejections


def test_holm_rejects_in_order_until_the_first_failure():
    assert get_holm_rejections({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005}, 0.05) == {"a", "d"}
    assert get_holm_rejections({"a": 0.02, "b": 0.05}, 0.05) == {"a", "b"}
    assert get_holm_rejections({"a": 0.03, "b": 0.03}, 0.05) == set()
