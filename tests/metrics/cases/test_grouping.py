import pytest
from hypothesis import given
from hypothesis import strategies as st

from metrics.cases.grouping import group_similar


@pytest.mark.parametrize(
    "groups",
    [
        [
            ["I would like to cancel my order", "how i cancel my ordr", "CANCEL ORDER!"],
            ["20% discount?", "i need 30 % discount"],
            ["Do you deliver to Lucknow"],
        ],
        [
            ["明天北京天气怎么样", "北京明天天气如何", "上海明天天气怎么样"],
            ["帮我订一张去上海的机票", "订一张去北京的机票"],
            ["我要退货", "我想退货"],
            ["讲个笑话"],
        ],
        [["ｉＰｈｏｎｅ15多少钱", "iphone 14 多少钱？"], ["👍", "👍"], [""]],
    ],
)
def test_similar_queries_are_grouped(groups):
    queries = [query for group in groups for query in group]
    assert [[queries[i] for i in group] for group in group_similar(queries)] == groups


def test_new_queries_join_fixed_groups():
    queries = [
        "cancel my order",
        "track my parcel",
        "cancel order now",
        "a joke",
        "hello",
        "a joke!",
    ]
    fixed_groups = {"cancel order now": 7, "hello": 7, "track my parcel": 3}
    assert group_similar(queries, fixed_groups) == [[0, 2, 4], [1], [3, 5]]


@given(st.lists(st.text(max_size=12), max_size=20))
def test_every_query_is_in_one_group(queries):
    groups = group_similar(queries)
    assert sorted(index for group in groups for index in group) == list(range(len(queries)))
