"""Intent tests and the baseline classifier: `python -m benchmarks.intents`."""

import json
import random
from statistics import median

from benchmarks.tables import print_header, print_row
from benchmarks.timing import time_call
from tests.support.site import SHARED_DIRECTORY, Site

HINT3 = SHARED_DIRECTORY / "data/hint3/train.csv"
INTENTS = [f"intent_{n}" for n in range(100)]
HAN = [chr(0x4E00 + n) for n in range(3000)]

IN_PROCESS = """
import time
from annotation.logs.models import Log
from metrics.intents.results import evaluate_log
for _ in range(3):
    start = time.perf_counter()
    figures = evaluate_log(Log.get_by_name({name!r})).to_json()
    print(time.perf_counter() - start)
assert figures["true_match_second"] and figures["slots"]["total"]["correct"]
"""


def write_test_set(path, phrase_count):
    """Simulated outputs of one model: a ranking of five intents in 100, and up to two slots."""
    rng = random.Random(0)
    with path.open("w") as file:
        for n in range(phrase_count):
            intents = rng.sample(INTENTS, 5)
            scores = sorted((round(rng.random() ** 3, 6) for _ in intents), reverse=True)
            slots = [{"name": f"slot_{rng.randrange(30)}", "value": f"v{n}"} for _ in range(n % 3)]
            row = {
                "query": f"simulated phrase number {n}",
                "expected": {"intent": rng.choices(intents, [80, 10, 5, 3, 2])[0], "slots": slots},
                "x": {
                    "intent": intents[0],
                    "confidence": scores[0],
                    "ranking": dict(zip(intents, scores, strict=True)),
                    "slots": slots if rng.random() < 0.8 else slots[1:],
                },
            }
            file.write(json.dumps(row) + "\n")


def write_train_set(path, phrase_count):
    """Simulated Chinese: each phrase has two of its intent's words among four common ones."""
    rng = random.Random(0)
    words = ["".join(rng.sample(HAN, 2)) for _ in range(2000)]
    keywords = {intent: rng.sample(words, 20) for intent in INTENTS}
    with path.open("w", encoding="utf-8") as file:
        file.write("text,intent\n")
        for intent in rng.choices(INTENTS, k=phrase_count):
            parts = rng.sample(keywords[intent], 2) + rng.sample(words[:300], 4)
            file.write(f"{''.join(rng.sample(parts, 6))},{intent}\n")


def measure_seconds(function, *arguments, repeat_count=3):
    return f"{time_call(function, *arguments, repeat_count=repeat_count):.2f} s"


def measure_intent_tests(site):
    site.create_users("engineer", role="engineer", projects=["default"])
    client = site.create_client("engineer")

    def get(url):
        client.get(url).raise_for_status()

    for phrase_count, target in [(1_000, ""), (100_000, "under 1 s")]:
        name, path = f"tests-{phrase_count}", site.directory / "tests.jsonl"
        write_test_set(path, phrase_count)
        site.run_command(
            "import_log", path, "--name", name, "--expected=expected", "--threshold=0.3"
        )
        in_process = median(map(float, site.run_python(IN_PROCESS.format(name=name)).split()))
        label, page = f"Intent test of {phrase_count:,} phrases", f"/logs/{name}/intent-test/"
        yield f"{label}, figures alone", f"{in_process:.2f} s", target
        yield f"{label}, page", measure_seconds(get, page), target
        yield (
            f"{label}, list of errors",
            measure_seconds(get, f"{page}phrases/?outcome=error"),
            target,
        )
        command = measure_seconds(site.run_command, "intent_test", name, "--format=json")
        yield f"{label}, command with its start-up", command, target


def measure_baseline(site):
    if HINT3.exists():
        output = site.run_command("cross_validate", HINT3, "--format=json")
        accuracy = json.loads(output)["micro_accuracy"]
        measured = f"{accuracy['mean']:.3f} ± {accuracy['ci95']:.3f}"
        yield "Baseline's micro accuracy on HINT3 (SOFMattress)", measured, "at least 0.84"
        yield (
            "`cross_validate` on its 328 phrases",
            measure_seconds(site.run_command, "cross_validate", HINT3),
            "",
        )
    else:
        yield "Baseline's micro accuracy on HINT3", "skipped: needs ../shared/data", "at least 0.84"
    for phrase_count in (1_000, 10_000):
        write_train_set(path := site.directory / "train.csv", phrase_count)
        measured = measure_seconds(site.run_command, "cross_validate", path, repeat_count=1)
        yield (
            f"`cross_validate` on {phrase_count:,} simulated phrases of 100 intents",
            measured,
            "under 10 s",
        )


def main():
    print_header("Measure", "Result", "Target")
    with Site() as site:
        for rows in (measure_intent_tests(site), measure_baseline(site)):
            for row in rows:
                print_row(*row)


if __name__ == "__main__":
    main()
