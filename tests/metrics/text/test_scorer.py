import io
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from metrics.text.corpus import Corpus
from metrics.text.diversity import Diversity, compute_diversity
from metrics.text.language_model import LanguageModel, compute_perplexity
from metrics.text.scorer import Scorer, TooFewPairsError
from tests.support.dialogues import (
    format_corpus,
    generate_chinese_dialogues,
    get_system_reply_pairs,
)


def test_perplexity_matches_reference_values(reference_values):
    for case in reference_values["perplexity"]["cases"]:
        probabilities = [p for sentence in case["input"]["sentences"] for p in sentence]
        with np.errstate(divide="ignore"):
            actual = compute_perplexity(np.log(probabilities), len(probabilities))
        expected = case["expected"]["perplexity"]
        assert actual == (expected and pytest.approx(expected, rel=1e-9)), case["name"]


@pytest.mark.parametrize("context", ["", "a", "ab", "abab", "ba 好", "never seen"])
def test_next_character_probabilities_sum_to_one(context):
    model = LanguageModel.train(["abab", "ab ba", "abab", "ba 好好", "b"])
    # "?" stands for every unseen character, and the trailing "a" keeps a space from being trimmed.
    texts = [context, *(f"{context}{following}a" for following in "ab好?")]
    total = sum(model.compute_probabilities([text])[len(context)] for text in texts)
    if context:
        total += model.compute_probabilities([context + " a"])[len(context)]
        assert total == pytest.approx(1, abs=1e-6)
    else:  # no sentence starts with a space, so its share cannot be asked for
        assert 0.9 < total < 1


def test_continuation_count_outweighs_frequency_in_unseen_context():
    model = LanguageModel.train(["ax"] * 50 + ["by", "cy", "dy"])
    assert model.compute_probabilities(["?y"])[1] > model.compute_probabilities(["?x"])[1]


def test_token_count_includes_end_marker():
    model = LanguageModel.train(["a b"])
    logs, tokens = model.score([" a \n b", ""])
    assert tokens.tolist() == [4, 1]
    assert logs[0] == pytest.approx(np.log(model.compute_probabilities(["a b"])).sum())


@pytest.fixture(params=["dstc2", "chinese"])
def dialogues(request):
    if request.param == "chinese":
        return generate_chinese_dialogues(500)
    path = request.getfixturevalue("shared_directory") / "data/dstc2/dialogues.txt"
    return Corpus.sample(path.read_text()).dialogues


def test_discriminator_separates_matched_and_mismatched_replies(dialogues):
    scorer = Scorer.train(Corpus.sample(format_corpus(dialogues[:400])))
    of_either_speaker = [pair for dialogue in dialogues[400:] for pair in pairwise(dialogue)]
    for real in of_either_speaker, get_system_reply_pairs(dialogues[400:]):
        replies = np.random.default_rng(1).permutation([reply for _, reply in real])
        misplaced = [(query, reply) for (query, _), reply in zip(real, replies, strict=True)]
        assert scorer.discriminator.score(real).mean() > 0.75
        assert scorer.discriminator.score(misplaced).mean() < 0.35

    perplexities = {}
    for name, pairs in scorer.build_baselines().items():
        logs, tokens = scorer.language_model.score([reply for _, reply in pairs])
        perplexities[name] = compute_perplexity(logs, tokens.sum())
    assert 2 * perplexities["real"] < perplexities["scrambled"]


def test_scorer_round_trips_through_archive():
    scorer = Scorer.train(Corpus.sample(format_corpus(generate_chinese_dialogues(30))))
    file = io.BytesIO()
    scorer.save(file)
    file.seek(0)
    loaded, pairs = Scorer.load(file), [("它在哪里？", "就在金山旁边。"), ("", "unknown")]
    assert loaded.held_out == scorer.held_out
    assert loaded.discriminator.score(pairs).tolist() == scorer.discriminator.score(pairs).tolist()
    assert loaded.language_model.score(["再见"]) == scorer.language_model.score(["再见"])


def test_separator_splits_dialogues():
    corpus = Corpus.sample("+++$+++\r\n a\r\n\r\nb \r\n +++$+++ \r\n+++$+++\rc")
    assert corpus == Corpus([["a", "b"], ["c"]], line_count=3)


def test_corpus_without_separator_is_sampled_uniformly():
    text = "".join(f"{n:05}\n" for n in range(50_000))
    corpus = Corpus.sample(text, max_characters=len(text) // 10)
    sampled = [int(line) for dialogue in corpus.dialogues for line in dialogue]
    assert corpus.line_count == 50_000
    assert 4_000 < len(sampled) < 6_000
    assert sampled[0] < 5_000 and sampled[-1] > 45_000


def test_training_requires_ten_pairs():
    assert len(Scorer.train(Corpus.sample("\n".join("abcdefghijk"))).held_out) == 1
    with pytest.raises(TooFewPairsError):
        Scorer.train(Corpus.sample("\n".join("abcdefghij")))


def test_diversity_counts_distinct_replies_and_ngrams():
    assert compute_diversity(["a b", "a b", "a b", "好的"]) == Diversity(
        0.5, 4 / 8, 2 / 4, "a b", 0.75
    )
    assert compute_diversity([""]) == Diversity(1, None, None, "", 1)


def test_format_1_archive_gives_unchanged_scores():
    """On failure, increment FORMAT_VERSION and keep reading format 1. Keep the fixture file."""
    with Path(__file__).with_name("scorer-format-1.npz").open("rb") as file:
        scorer = Scorer.load(file)
    scores = scorer.discriminator.score([("Hi", "你好"), ("Bye", "Hi there")])
    assert scores == pytest.approx([0.7457, 0.00357], abs=1e-4)
    assert scorer.language_model.score(["Hi 你"])[0] == pytest.approx([-10.376322])
