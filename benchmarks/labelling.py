"""Save-and-next, rendering at the limits, Review of a large study, and a slow network.

python -m benchmarks.labelling [saves|rendering|review|network]... [--baseline CHECKOUT]

With --baseline, `saves` alternates with a checkout of release 0.1.0.
"""

import argparse
import csv
import random
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.browser import NETWORK_DELAY_MS, emulate_network, open_signed_in_page
from tests.support.site import Site
from tests.support.users import find_assignment_id

SAVE_COUNT = 150
MAX_CELL_LENGTH = 199_000
REVIEW_ITEM_COUNT = 20_000
HTMX_HEADERS = {"HX-Request": "true"}
generator = random.Random(0)
WORDS = ["".join(generator.choices("etaoinshrdlu", k=generator.randint(2, 8))) for _ in range(3000)]
HAN_CHARACTERS = [chr(0x4E00 + offset) for offset in range(2500)] + ["，", "。"] * 100


def generate_markdown(length):
    def generate_sentence():
        return " ".join(generator.choices(WORDS, k=12))

    text = ""
    while len(text) < length:
        text += f"## {generator.choice(WORDS)}\n\n{generate_sentence()}, **{len(text)}** "
        text += f"{generate_sentence()}.\n\n- {generate_sentence()}\n- `{generate_sentence()}`\n\n"
    return text[:length]


def generate_chinese(length):
    return "".join(generator.choices(HAN_CHARACTERS, k=length))


def create_similar_pair(text, separator):
    """`text` and a copy with a tenth of its tokens replaced."""
    tokens = text.split(separator) if separator else list(text)
    changed = (generator.choice(tokens) if generator.random() < 0.1 else t for t in tokens)
    return text, separator.join(changed)[: len(text)]


def create_study(site, name, outputs, kind, *options):
    """`outputs` has one tuple of cells per row."""
    path, models = site.directory / f"{name}.csv", "xyzabc"[: len(outputs[0])]
    with path.open("w", newline="") as file:
        rows = ([f"query {index} of {name}", *cells] for index, cells in enumerate(outputs))
        csv.writer(file).writerows([["query", *models], *rows])
    site.run_command("import_log", path, "--name", name, *(f"--model={m}={m}" for m in models))
    site.run_command("create_study", name, "--log", name, "--kind", kind, "--size=all", *options)


def create_intent_pairs(count):
    return [(f"intent{index % 8}", f"intent{(index + 1) % 8}") for index in range(count)]


def send_timed_request(send_request, *arguments, **options):
    started = time.perf_counter()
    response = send_request(*arguments, **options).raise_for_status()
    return 1000 * (time.perf_counter() - started), response


def iterate_save_times(client, study_name):
    url = f"/studies/{study_name}/label/"
    response = client.get(url)
    while True:
        data = {"assignment": find_assignment_id(response.text), "correct": 1, "better": 1}
        milliseconds, response = send_timed_request(
            client.post, url, data=data, headers=HTMX_HEADERS
        )
        yield milliseconds


def measure_saves(site, baseline_site=None):
    """The cases alternate save by save, so that all of them meet the same load."""
    count = SAVE_COUNT + 1
    english = [create_similar_pair(generate_markdown(20_000), " ") for _ in range(count)]
    chinese = [create_similar_pair(generate_chinese(20_000 // 3), "") for _ in range(count)]
    create_study(site, "intents", create_intent_pairs(count), "release")
    create_study(site, "english", english, "preference")
    create_study(site, "chinese", chinese, "preference")
    site.create_users("rater")
    client = site.create_client("rater")
    cases = {
        "two intents": iterate_save_times(client, "intents"),
        "two 20 kB English replies": iterate_save_times(client, "english"),
        "two 20 kB Chinese replies": iterate_save_times(client, "chinese"),
    }
    if baseline_site:
        create_study(baseline_site, "intents", create_intent_pairs(count), "release")
        password = site.run_python("print(User.objects.get(username='rater').password)")
        baseline_site.run_python(f"User.objects.create(username='rater', password={password!r})")
        cases["two intents, baseline"] = iterate_save_times(
            baseline_site.create_client("rater"), "intents"
        )
    rounds = [[next(times) for times in cases.values()] for _ in range(SAVE_COUNT)]
    for name, times in zip(cases, zip(*rounds, strict=True), strict=True):
        yield f"Save and next, {name}", median(times)


def measure_rendering(site):
    length = MAX_CELL_LENGTH
    cases = {
        f"two Chinese replies of {size:,} characters": create_similar_pair(
            generate_chinese(size), ""
        )
        for size in (9_900, 20_000, 100_000, length)
    }
    cases["two English replies at the limit"] = create_similar_pair(generate_markdown(length), " ")
    for pattern in ("[", "> ", "- a\n", "12345678,", "a@", "|a"):
        for size in (63_000, length):
            text = "x\n\n" + pattern * (size // len(pattern))
            cases[f"{size:,} characters of {pattern!r}"] = (text, text + "x")
    create_study(site, "pairs", list(cases.values()), "preference")
    create_study(site, "six", [[generate_markdown(length) for _ in range(6)]], "rating")
    site.create_users("reviewer", role="reviewer")  # sees masks, and can open any item
    client = site.create_client("reviewer")
    item_ids = site.run_python(
        "items = Item.objects.filter(study__name__in=['pairs', 'six'])\n"
        "print(*items.order_by('study_id', 'row_number').values_list('pk', flat=True))"
    ).split()
    studies = dict.fromkeys(cases, "pairs") | {"six replies at the limit": "six"}
    for (name, study_name), item_id in zip(studies.items(), item_ids, strict=True):
        url = f"/studies/{study_name}/items/{item_id}/"
        yield f"Render {name}", median(send_timed_request(client.get, url)[0] for _ in range(3))


def measure_review(site):
    create_study(site, "large", create_intent_pairs(REVIEW_ITEM_COUNT), "preference", "--raters=3")
    site.create_users("ann", "bo", "cy")
    site.create_users("engineer", role="engineer")
    lines = [
        f"{row},{rater},{generator.choices(['good', 'bad'], [9, 1])[0]}\n"
        for row in range(1, REVIEW_ITEM_COUNT - 100)
        for rater in ("ann", "bo", "cy")
    ]
    path = site.directory / "labels.csv"
    path.write_text("row,annotator,preference\n" + "".join(lines))
    site.run_command("import_labels", "large", path)
    client = site.create_client("engineer")
    for page in ("review/", "review/?show=all&page=300", "review/?show=flagged", "", "label/"):
        url = f"/studies/large/{page}"
        yield f"GET {url}", median(send_timed_request(client.get, url)[0] for _ in range(5))


# Resolves to the time from a key to the first frame with another query.
KEY_TO_NEXT_ITEM = """() => new Promise((resolve) => {
  const getQuery = () => document.querySelector(".query").textContent;
  const [query, startedAt] = [getQuery(), performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "2", bubbles: true}));
  const check = () => getQuery() === query
    ? requestAnimationFrame(check) : resolve(performance.now() - startedAt);
  requestAnimationFrame(check);
})"""


def measure_network(site):
    replies = [create_similar_pair(generate_markdown(20_000), " ") for _ in range(40)]
    create_study(site, "short", create_intent_pairs(40), "preference")
    create_study(site, "long", replies, "preference")
    site.create_users("remote")
    with open_signed_in_page(site.create_client("remote"), site.url) as page:
        set_delay = emulate_network(page)
        for delay in (0, NETWORK_DELAY_MS):
            set_delay(delay)
            for name in ("short", "long"):
                page.goto(f"{site.url}/studies/{name}/label/")
                times = []
                for _ in range(15):
                    page.wait_for_timeout(500)
                    times.append(page.evaluate(KEY_TO_NEXT_ITEM))
                page.wait_for_timeout(500)
                yield f"Key to next item, {name} outputs, {delay} ms of delay", median(times)


PARTS = {
    "saves": measure_saves,
    "rendering": measure_rendering,
    "review": measure_review,
    "network": measure_network,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS)
    parser.add_argument("--baseline", type=Path)
    options = parser.parse_args()
    print("| Case | Median, ms |\n|---|--:|")
    for part in options.parts or PARTS:
        with ExitStack() as stack:
            sites = [stack.enter_context(Site())]
            if part == "saves" and options.baseline:
                command = (sys.executable, options.baseline / "manage.py")
                sites.append(stack.enter_context(Site(command=command)))
            for name, milliseconds in PARTS[part](*sites):
                print(f"| {name} | {milliseconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
