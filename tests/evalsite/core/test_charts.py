from evalsite.core.charts import Chart, Point, Series


def test_the_label_of_a_mark_at_the_right_edge_moves_inwards():
    series = Series("rate", [Point(0, 0.5), Point(4, 0.7)])
    chart = Chart("Title", [series], marks=[(2, "middle"), (4, "edge")])
    marks = chart.compute_layout()["marks"]
    assert marks == [("296.0", "296.0", "middle"), ("526.0", "485.0", "edge")]
