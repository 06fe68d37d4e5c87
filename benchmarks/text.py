"""Speed of the text scores, and how well the discriminator tells replies apart.

python -m benchmarks.text
"""

import json
import os
import random
import time
from itertools import accumulate, pairwise

import jiwer

from benchmarks.tables import print_header, print_row
from benchmarks.timing import time_call
from metrics.text.accuracy import count_string_edits
from metrics.text.corpus import Corpus
from tests.support.dialogues import (
    format_corpus,
    generate_chinese_dialogues,
    get_system_reply_pairs,
)
from tests.support.site import SHARED_DIRECTORY, Site

PAIR_COUNT = 100_000
CORPUS_LINE_COUNT = 5_000_000
DSTC2 = SHARED_DIRECTORY / "data/dstc2/dialogues.txt"

rng = random.Random(0)
WORDS = ["".join(rng.choices("etaoinshrdlucmfwypvbgk", k=rng.randint(2, 8))) for _ in range(30_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def draw_words(count):
    return rng.choices(WORDS, cum_weights=ZIPF, k=count)


def perturb_sentence(sentence):
    """With a fifth of its words dropped or replaced, and one moved."""
    tokens = [w if rng.random() < 0.9 else draw_words(1)[0] for w in sentence if rng.random() < 0.9]
    tokens.insert(rng.randint(0, len(tokens)), tokens.pop() if tokens else "hm")
    return tokens


def time_best_of_three(function):
    return min(time_call(function) for _ in range(3))


def measure_command(site, *arguments):
    """The seconds and the peak megabytes of one `score_text`."""
    start = time.perf_counter()
    _, status, usage = os.wait4(site.spawn("score_text", *arguments).pid, 0)
    assert status == 0, site.output
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1024:,.0f} MB"


def write_lines(site, name, lines):
    path = site.directory / name
    with path.open("w") as file:
        file.writelines(line + "\n" for line in lines)
    return path


def measure_accuracy(site):
    sentences = [draw_words(rng.randint(5, 25)) for _ in range(PAIR_COUNT)]
    references = [" ".join(sentence) for sentence in sentences]
    outputs = [" ".join(perturb_sentence(sentence)) for sentence in sentences]
    generated = write_lines(site, "generated", outputs)
    reference = write_lines(site, "reference", references)
    whole = measure_command(site, generated, "--reference", reference)

    def compute_accuracies():
        edits = count_string_edits(references, outputs)
        return edits.simple_accuracy.mean(), edits.generation_accuracy.mean()

    own_seconds = time_best_of_three(compute_accuracies)
    jiwer_seconds = time_best_of_three(lambda: jiwer.wer(references, outputs))
    yield (
        f"Both string accuracies, {PAIR_COUNT:,} pairs",
        f"{own_seconds:.2f} s: {jiwer_seconds / own_seconds:.1f} times as fast"
        f" as jiwer's WER ({jiwer_seconds:.2f} s)",
        "2 times",
    )
    yield "The same through `score_text`", whole, ""


def measure_training(site):
    def iter_lines():
        for n in range(CORPUS_LINE_COUNT):
            yield " ".join(draw_words(rng.randint(3, 15))) + ("\n+++$+++" if n % 8 == 7 else "")

    corpus, one = write_lines(site, "corpus", iter_lines()), write_lines(site, "one", ["hello"])
    size = f"{CORPUS_LINE_COUNT:,} lines, {corpus.stat().st_size / 2**20:.0f} MB"
    measured = measure_command(site, one, "--input", one, "--corpus", corpus)
    cached = measure_command(site, one, "--input", one, "--corpus", corpus)
    result = json.loads(site.run_command("score_text", one, "--corpus", corpus, "--format", "json"))
    sampled = f"{result['corpus']['sampled_lines']:,} lines sampled"
    yield f"Training on {size} ({sampled})", measured, "300 s, 2,048 MB"
    yield "The same corpus again, with its kept scorer", cached, ""


def measure_discrimination(site):
    """Trains on 400 dialogues, and scores the other 100."""
    corpora = {"Made-up Chinese": generate_chinese_dialogues(500)}
    if DSTC2.exists():
        corpora["DSTC2"] = Corpus.sample(DSTC2.read_text()).dialogues
    for name, dialogues in corpora.items():
        corpus = write_lines(site, "corpus", [format_corpus(dialogues[:400])])
        rest = dialogues[400:]
        all_pairs = [pair for dialogue in rest for pair in pairwise(dialogue)]
        for speaker, pairs in (
            ("the system's", get_system_reply_pairs(rest)),
            ("either speaker's", all_pairs),
        ):
            inputs, replies = (
                write_lines(site, f"side-{n}", [p[n] for p in pairs]) for n in (0, 1)
            )
            options = "--input", inputs, "--corpus", corpus, "--format", "json"
            result = json.loads(site.run_command("score_text", replies, *options))
            real, shuffled = result["correlation_score"], result["shuffled"]["correlation_score"]
            figures = f"real {real:.2f}, shuffled {shuffled:.2f}"
            yield (
                f"{name}: correlation score of {speaker} replies",
                figures,
                "over 0.75, under 0.35",
            )


def main():
    print_header("What", "Measured", "Target")
    with Site(serve=False) as site:
        site.run_command("clearsessions")  # so that no timed command creates the database
        # Training comes first: a command's peak memory starts from this process's own.
        for measure in (measure_training, measure_accuracy, measure_discrimination):
            for row in measure(site):
                print_row(*row)


if __name__ == "__main__":
    main()
