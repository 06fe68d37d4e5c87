import json

import pytest
from django.core.management import CommandError

from metrics.scoring.definitions import SCORES
from metrics.scoring.models import StoredScorer


def test_accuracies_match_published_example(score_text, published_example):
    generated, reference, trees = published_example
    actual = score_text(generated, "--reference", reference, "--trees", trees)
    assert [actual[key] for key in SCORES] == pytest.approx(
        [4 / 9, 5 / 9, 3 / 9, 6 / 9, None, None]
    )
    assert list(actual["string_edits"].values()) == [1, 1, 1, 1]
    assert score_text(generated, "--trees", trees) == actual
    assert score_text(generated, "--reference", reference)["simple_tree_accuracy"] is None


def test_accuracy_is_a_mean_over_sentences(score_text, write_file):
    actual = score_text(
        write_file("g", "yes\nw x y z\n"), "--reference", write_file("r", "yes\na b c d")
    )
    assert actual["simple_string_accuracy"] == 0.5


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_chinese_files_with_windows_encodings(score_text, write_file, format_conllu, encoding):
    def write_windows_file(name, text):
        return write_file(name, (text * 5 + "\n \n").replace("\n", "\r\n").encode(encoding))

    trees = write_windows_file("t", format_conllu("我/3 明天/3 去/0 北京/3"))
    actual = score_text(
        write_windows_file("g", "我去北京明天\n"),
        "--reference",
        write_windows_file("r", "我明天去北京\n"),
        "--trees",
        trees,
    )
    assert actual["generation_tree_accuracy"] == pytest.approx(5 / 6)


def test_parser_words_can_differ_from_tokens(score_text, write_file, format_conllu):
    contraction = "2-3\tdel" + "\t_" * 8
    first = format_conllu("Vino/0 de/4 el/4 norte/1 ./1").replace("2\tde", f"{contraction}\n2\tde")
    trees = write_file("t", "# newdoc\n\n# sent_id = 1\n" + first + format_conllu("Ya/0"))
    generated = write_file("g", "del norte. Vino Ya")
    reference = write_file("r", "Vino del norte. Ya")
    actual = score_text(generated, "--reference", reference, "--trees", trees)
    assert actual["generation_tree_accuracy"] == 0.75


@pytest.mark.parametrize(
    ("generated", "reference", "message"),
    [
        ("a\n\nb", "a\nb\nc", "g, line 2: The line is empty"),
        ("a\nb", " \nb", "r, line 1: The line is empty"),
        ("a\nb\nc", "a\nb", "g, line 3: .*g ends at line 3, and r at line 2"),
        ("a", "a\nb", "r, line 2: The files differ in length"),
        ("", "a", "g: The file is empty"),
        ("a\n" + "b " * 5001, "a\nb", "g, line 2: .*too long"),
        ("a" * 200_001, "a", "g, line 1: The line has over"),
    ],
    ids=range(7),
)
def test_invalid_lines_are_rejected_before_training(
    score_text, write_file, corpus_path, generated, reference, message
):
    with pytest.raises(CommandError, match=message):
        score_text(
            write_file("g", generated),
            "--reference",
            write_file("r", reference),
            "--corpus",
            corpus_path,
        )
    assert not StoredScorer.objects.exists()


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("the/2 dog/0", r"t, line 4: .*\(r, line 2\).*“dog” where the sentence has “cat”"),
        ("the/0", "r, line 2: t ends before"),
        ("the/2 cat/1", "t, line 4: .*root"),
        ("the/0 cat/7", "t, line 5: .*root"),
        ("the/2 cat/_", "t, line 5: .*head"),
        ("the/2 cat/x", "t, line 5: This is not CoNLL-U"),
        ("the/2 cat/0|more/0", "t, line 7: There is no reference left"),
    ],
)
def test_invalid_parse_error_names_line(score_text, write_file, format_conllu, second, message):
    trees = write_file(
        "t", format_conllu("a/2 b/0") + "".join(map(format_conllu, second.split("|")))
    )
    with pytest.raises(CommandError, match=message):
        score_text(
            write_file("g", "a\nb"),
            "--reference",
            write_file("r", "a b\nthe cat"),
            "--trees",
            trees,
        )


def test_reply_scores_include_baselines(score_text, run_command, write_file, corpus_path):
    inputs = write_file("i", "请问它的电话是多少？\n那里能停车吗？")
    matching = score_text(
        write_file("g", "电话是12。\n有8个车位。"), "--input", inputs, "--corpus", corpus_path
    )
    constant_replies = write_file("s", "qwerty\nqwerty")
    mismatched = score_text(constant_replies, "--input", inputs, "--corpus", corpus_path)
    assert list(matching["passed"].values()) == [True, True]
    assert list(mismatched["passed"].values()) == [False, False]
    real, misplaced, scrambled = matching["baselines"].values()
    assert real["correlation_score"] > 0.75 > 0.35 > misplaced["correlation_score"]
    assert real["perplexity"] < scrambled["perplexity"]

    lenient = score_text(constant_replies, "--corpus", corpus_path, "--max-perplexity", 1e9)
    assert lenient["passed"] == {"perplexity": True, "correlation_score": None}
    text = run_command("score_text", constant_replies, "--corpus", corpus_path)
    assert "Misplaced replies" in text and "one stock reply" in text


def test_shuffled_baseline_uses_own_replies(score_text, run_command, write_file, corpus_path):
    inputs = write_file("i", "请问它的电话是多少？\n那里能停车吗？")
    matching = write_file("g", "电话是12。\n有8个车位。")
    swapped = write_file("s", "有8个车位。\n电话是12。")
    options = "--input", inputs, "--corpus", corpus_path
    shuffled = score_text(matching, *options)["shuffled"]["correlation_score"]
    assert shuffled == pytest.approx(score_text(swapped, *options)["correlation_score"])
    assert score_text(matching, "--corpus", corpus_path)["shuffled"] is None

    text = run_command("score_text", matching, *options)
    assert "g, shuffled" in text and "raise that mark" not in text
    assert "raise that mark" in run_command("score_text", matching, *options, "--min-correlation=0")


def test_scorer_is_reused_for_identical_corpus(score_text, write_file, corpus_path):
    generated = write_file("g", "再见。")
    first = score_text(generated, "--corpus", corpus_path)
    assert (
        score_text(generated, "--corpus", write_file("copy.txt", corpus_path.read_text())) == first
    )
    assert StoredScorer.objects.count() == 1
    score_text(generated, "--corpus", write_file("more.txt", corpus_path.read_text() + "再见。"))
    assert StoredScorer.objects.count() == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [("hi\nhello", "too small"), ("hi\nL1 +++$+++ u0 +++$+++ hello", "c, line 2: A corpus has")],
)
def test_invalid_corpus_is_rejected(score_text, write_file, text, message):
    with pytest.raises(CommandError, match=message):
        score_text(write_file("g", "hi"), "--corpus", write_file("c", text))


def test_constant_corpus_gives_warning(run_command, write_file):
    generated = write_file("g", "hi")
    text = run_command(
        "score_text", generated, "--input", generated, "--corpus", write_file("c", "hi\n" * 30)
    )
    assert "hardly tells" in text and "corpus is small" in text


@pytest.mark.parametrize(
    "option",
    ["--log chat", "--input i", "--ratings r", "--min-correlation 45", "--sentences s.txt"],
)
def test_invalid_option_combinations_are_rejected(score_text, option):
    with pytest.raises(CommandError, match=option.split()[0]):
        score_text("g", *option.split())


def test_log_scoring_skips_missing_and_scores_empty_replies(score_text, two_model_log, tmp_path):
    actual = score_text("--log", "chat", "--sentences", tmp_path / "each.jsonl")
    assert actual["simple_string_accuracy"] is None
    x, y = actual["models"].values()
    assert (x["sentences"], x["with_reference"], x["simple_string_accuracy"]) == (5, 4, 2.5 / 4)
    assert (y["sentences"], y["failed"], y["simple_string_accuracy"]) == (4, 1, 1)
    rows = list(map(json.loads, (tmp_path / "each.jsonl").read_text().splitlines()))
    assert [line["string_deletions"] for line in rows] == [None, 3, 2, 1, 0, None, 0, 0, 0]
    assert [line["row"] for line in rows if line["model"] == "y"] == [1, 2, 4, 5]
    assert score_text("--log", "chat", "--model", "y")["simple_string_accuracy"] == 1
    with pytest.raises(CommandError, match=r"no “z”.*x, y"):
        score_text("--log", "chat", "--model", "z")


def test_refused_sentence_table_leaves_the_existing_file(score_text, write_file):
    path = write_file("each.xlsx", "earlier scores")
    with pytest.raises(CommandError, match="32,767"):
        score_text(write_file("g", "word " * 7000), "--sentences", path)
    assert path.read_text() == "earlier scores"
