"""Import, labelling and page weight: Evalsite, and beside it the peers whose programs are given.

python -m benchmarks.side_by_side --potato PROGRAM --label-studio PROGRAM [--million]
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import httpx

from benchmarks.browser import NETWORK_DELAY_MS, emulate_network, open_signed_in_page
from benchmarks.timing import time_call
from benchmarks.tools import Evalsite, LabelStudio, Potato
from evalsite.demo import bike_hire

TEAM_SECONDS = 20
LONG_REPLY_LENGTH = 8000

# Notes each last key, and the first frame with a new query in it. It survives a page load.
OBSERVER_SCRIPT = """(selector) => {
  const now = () => performance.timeOrigin + performance.now();
  addEventListener("keydown", () => (sessionStorage.pressed = now()), true);
  (function observe() {
    const text = document.querySelector(selector)?.innerText.trim();
    if (text && text !== sessionStorage.text) Object.assign(sessionStorage, { text, shown: now() });
    requestAnimationFrame(observe);
  })();
}"""


def write_log(path, row_count, reply_length=0):
    """Distinct queries, each with two different intents, or two replies of `reply_length`."""
    intents, rng = list(bike_hire.INTENTS), random.Random(1)
    queries = [turn.query for turn in bike_hire.generate_traffic(min(row_count, 10_000), seed=1)]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "query", "x", "y"])
        for n in range(row_count):
            outputs = intents[n % 8], intents[(n + 1 + n // 8 % 7) % 8]
            if reply_length:
                outputs = (generate_reply(rng, queries, reply_length) for _ in "xy")
            writer.writerow([n, f"{queries[n % len(queries)]} ({n:x})", *outputs])
    return path


def generate_reply(rng, sentences, length):
    """Markdown with headings, paragraphs and lists."""
    text = ""
    while len(text) < length:
        heading, *lines = rng.choices(sentences, k=10)
        text += f"## {heading}\n\n{'. '.join(lines[:6])}.\n\n"
        text += "".join(f"- {line}\n" for line in lines[6:]) + "\n"
    return text[:length]


def measure_memory_mb(pid):
    """Of a process and its children, with shared pages counted once."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    own = next(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
    return own + sum(measure_memory_mb(int(child)) for child in children)


def measure_first_item(tool, path, rows, raters=1):
    """Seconds from a file to a signed-in user's first item, and that user."""
    start = time.perf_counter()
    tool.load_file(path, rows, raters)
    save_judgement = tool.sign_in_annotator(0)
    return time.perf_counter() - start, save_judgement


def measure_judgement_ms(save_judgement, repeat_count):
    return 1000 * time_call(save_judgement, repeat_count=repeat_count)


def measure_small_task(tool, log):
    yield "Start to first page, s", time_call(tool.start)
    yield "Idle memory, MB", measure_memory_mb(tool.process.pid)
    _, save_judgement = measure_first_item(tool, log(200), 200)
    yield "Save and next, 200 items, ms", measure_judgement_ms(save_judgement, 150)
    yield from measure_in_browser(tool, "intents")


def measure_long_replies(tool, log):
    tool.start()
    _, save_judgement = measure_first_item(tool, log(200, reply_length=LONG_REPLY_LENGTH), 200)
    yield "Save and next, long replies, ms", measure_judgement_ms(save_judgement, 100)
    yield from measure_in_browser(tool, "long replies")


def measure_in_browser(tool, task):
    with open_signed_in_page(tool.client, tool.url) as page:
        page.add_init_script(f"({OBSERVER_SCRIPT})({tool.query!r})")
        requests = []
        page.on("requestfinished", lambda request: requests.append(request))
        tool.open_queue(page)
        page.wait_for_selector(tool.query)
        page.wait_for_timeout(1000)
        yield f"Cold queue page, {task}, requests", len(requests)
        yield (
            f"Cold queue page, {task}, kB",
            sum(r.sizes()["responseBodySize"] for r in requests) / 1000,
        )
        yield f"Key to next item, {task}, ms", measure_key_latency(tool, page, 0)
        latency = measure_key_latency(tool, page, NETWORK_DELAY_MS)
        yield f"Key to next item, {task}, {NETWORK_DELAY_MS} ms of delay, ms", latency


def measure_key_latency(tool, page, delay_ms):
    emulate_network(page)(delay_ms)
    latencies = []
    for _ in range(11):
        for key in tool.keys:
            page.wait_for_timeout(300)
            page.keyboard.press(key)
        page.wait_for_timeout(800 + 8 * delay_ms)
        latencies.append(page.evaluate("sessionStorage.shown - sessionStorage.pressed"))
    assert median(latencies) > 0, "the keys brought no new item"
    return median(latency for latency in latencies if latency > 0)


def measure_team(tool, log):
    tool.start()
    _, first = measure_first_item(tool, log(10_000), 10_000, raters=3)
    people = [first, *map(tool.sign_in_annotator, range(1, 10))]
    deadline = time.monotonic() + TEAM_SECONDS

    def label_until_deadline(save_judgement):
        done = failed = 0
        while time.monotonic() < deadline:
            try:
                save_judgement()
                done += 1
            except httpx.HTTPError:
                failed += 1
        return done, failed

    with ThreadPoolExecutor(10) as pool:
        done, failed = map(sum, zip(*pool.map(label_until_deadline, people), strict=True))
    labels = tool.count_labels_per_item()
    yield "Ten annotators, judgements per s", done / TEAM_SECONDS
    yield "Ten annotators, errors", failed
    yield "Ten annotators, items with over 3 labels", sum(count > 3 for count in labels.values())
    yield "Ten annotators, saves lost", max(0, done - labels.total())


def measure_large_task(rows, tool, log):
    tool.start()
    seconds, save_judgement = measure_first_item(tool, log(rows), rows)
    yield f"File to first item, {rows:,} rows, s", seconds
    yield f"Save and next, {rows:,} rows, ms", measure_judgement_ms(save_judgement, 40)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--potato", type=lambda program: partial(Potato, program))
    parser.add_argument("--label-studio", type=lambda program: partial(LabelStudio, program))
    parser.add_argument("--million", action="store_true", help="also a million rows; slow on peers")
    options = parser.parse_args()
    sizes = (10_000, 100_000, 1_000_000)[: 2 + options.million]
    parts = [
        measure_small_task,
        measure_long_replies,
        measure_team,
        *(partial(measure_large_task, n) for n in sizes),
    ]
    results = {}
    with tempfile.TemporaryDirectory() as directory:
        for create_tool in filter(None, [Evalsite, options.potato, options.label_studio]):
            for part in parts:
                with create_tool() as tool:
                    figures = results.setdefault(tool.name, {})
                    try:
                        for name, value in part(
                            tool, partial(write_log, Path(directory) / "log.csv")
                        ):
                            figures[name] = f"{value:,.{0 if value > 99 or value % 1 == 0 else 1}f}"
                            print(tool.name, name, figures[name], file=sys.stderr)
                    except httpx.HTTPError as error:
                        print(tool.name, "failed:", error, file=sys.stderr)
    print("| |", " | ".join(results), "|\n|---|" + "--:|" * len(results))
    for name in results["Evalsite"]:
        print(f"| {name} |", " | ".join(each.get(name, "failed") for each in results.values()), "|")


if __name__ == "__main__":
    main()
