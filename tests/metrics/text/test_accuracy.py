from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metrics.text.accuracy import build_alignment_steps, count_string_edits
from metrics.text.alignment import align
from metrics.text.tokens import tokenize
from metrics.text.trees import (
    Word,
    compute_depths,
    compute_token_heads,
    count_tree_edits,
    link_tokens,
)

LETTERS = {"match": "=", "deletion": "D", "insertion": "I", "substitution": "S"}


def get_input_columns(cases, *names):
    return [[case["input"][name] for case in cases] for name in names]


def assert_edit_counts(edits, cases, simple, generation):
    actual = {
        "R": edits.length,
        "I": edits.insertions,
        "D": edits.deletions,
        "S": edits.substitutions,
        "M": edits.moves,
        simple: edits.simple_accuracy,
        generation: edits.generation_accuracy,
    }
    for key, values in actual.items():
        expected = np.array([case["expected"][key] for case in cases], dtype=float)
        assert values == pytest.approx(expected, abs=1e-9, nan_ok=True), key


def format_steps(steps):
    return "".join(LETTERS[step.kind] for step in steps)


def test_string_accuracy_matches_reference_values(reference_values):
    cases = reference_values["string_accuracy"]["cases"]
    sentences = get_input_columns(cases, "reference", "output")
    assert_edit_counts(count_string_edits(*sentences), cases, "ssa", "gsa")
    assert list(map(format_steps, build_alignment_steps(*sentences))) == [
        case["expected"]["alignment"] for case in cases
    ]


def test_tree_accuracy_matches_reference_values(reference_values):
    cases = reference_values["tree_accuracy"]["cases"]
    assert_edit_counts(
        count_tree_edits(*get_input_columns(cases, "reference", "heads", "output")),
        cases,
        "sta",
        "gta",
    )
    for case in cases:
        reference, output = tokenize(case["input"]["reference"]), tokenize(case["input"]["output"])
        links = link_tokens(reference, output, align([reference], [output]).get_output_indexes(0))
        positions = [links[i] + 1 if i in links else None for i in range(len(reference))]
        assert positions == case["expected"]["links"]


def test_tokenize_splits_han_characters_only():
    assert tokenize("请在3点打开WiFi\u3000𠮷。 naïve") == [
        *"请在3点打开",
        "WiFi",
        "𠮷",
        "。",
        "naïve",
    ]


@cache
def find_best_path(reference, output):
    """Recursive reference implementation of the alignment rule."""
    if not reference or not output:
        return "D" * len(reference) + "I" * len(output)
    paths = [
        ("=" if reference[0] == output[0] else "S") + find_best_path(reference[1:], output[1:]),
        "D" + find_best_path(reference[1:], output),
        "I" + find_best_path(reference, output[1:]),
    ]
    return min(paths, key=lambda p: (len(p) - p.count("="), p.count("S"), "=DIS".index(p[0])))


sentences = st.text("甲乙丙丁", max_size=14)


@given(st.lists(st.tuples(sentences, sentences), max_size=30))
def test_batch_alignment_matches_recursive_implementation(pairs):
    reference, outputs = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    steps = build_alignment_steps(reference, outputs)
    assert list(map(format_steps, steps)) == [find_best_path(*pair) for pair in pairs]
    marked = [sum(step.moved for step in sentence) for sentence in steps]
    assert marked == (2 * count_string_edits(reference, outputs).moves).tolist()


def test_alignment_spans_multiple_batches():
    reference = [f"{n} " + "a b c " * 20 for n in range(600)]
    edits = count_string_edits(reference, ["a b c " * 20 + str(n - n % 2) for n in range(600)])
    assert edits.moves.tolist() == [1, 0] * 300


def test_multi_token_word_depends_on_last_token():
    words = [Word(1, 3), Word(3, 3), Word(4, 0), Word(6, 3)]  # 我 明天 去 北京
    assert compute_token_heads("我明天去北京", words) == [4, 3, 4, 0, 6, 4]


def test_multi_word_token_gets_head_nearest_root():
    words = [Word(1, 4), Word(3, 4), Word(6, 4), Word(10, 0), Word(11, 4)]  # I do n't know .
    assert compute_token_heads("I don't know.", words) == [3, 3, 0]


def test_words_in_a_cycle_have_no_depth():
    assert compute_depths([0, 1, 4, 3]) == {1: 0, 2: 1}
