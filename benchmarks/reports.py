"""How long a report takes, by page and by command, on small and large logs and studies.

python -m benchmarks.reports
"""

import csv
import json
import random

from benchmarks.tables import print_header, print_row
from benchmarks.timing import time_call, time_request
from tests.support.site import Site

# The log's row count, the study's size, and the target for each page in milliseconds.
SCENARIOS = [(5_000, "200", 100), (1_000_000, "200", 100), (24_500, "all", 500)]
RATER_COUNT = 3
PAGES = {
    "Report": "/studies/{name}/report/",
    "Sliced": "/studies/{name}/report/?by=topic",
    "Gate": "/api/studies/{name}/gate",
    "Cases": "/studies/{name}/report/cases/?show=good",
    "People": "/studies/{name}/people/",
    "Leaderboard": "/logs/{name}/leaderboard/",
}


def write_log(path, row_count):
    """Intents over Zipf-like queries. A third differ, and Y is no better."""
    rng = random.Random(1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["query", "x", "y", "topic"])
        for _ in range(row_count):
            query = int(rng.random() ** 2 * row_count * 5)
            x = query % 61
            y = x + 1 + query % 7 if query % 3 == 0 else x
            writer.writerow([f"query {query}", f"i{x}", f"i{y}", f"topic {query % 8}"])


def write_labels(path, sample):
    """Simulated raters judge the item of every drawn row."""
    with path.open("w") as file:
        file.write("row,annotator,x_correct,y_correct,in_scope\n")
        for row in sample:
            rng = random.Random(row["query"])
            answers = ["yes,yes", "no,no"] if row["x"] == row["y"] else ["yes,no", "no,yes"]
            truth = rng.choice(answers)
            for rater in range(RATER_COUNT):
                answer = rng.choice(answers) if rng.random() < 0.2 else truth
                file.write(f"{row['row']},rater{rater},{answer},yes\n")


def create_judged_study(site, name, row_count, size):
    log, labels = site.directory / "log.csv", site.directory / "labels.csv"
    write_log(log, row_count)
    site.run_command("import_log", log, "--name", name)
    options = "--kind=release", f"--size={size}", f"--raters={RATER_COUNT}", "--reuse=none"
    site.run_command("create_study", name, "--log", name, *options)
    sample = site.run_command("export", "sample", name, "--format", "jsonl")
    write_labels(labels, map(json.loads, sample.splitlines()))
    site.run_command("import_labels", name, labels)


def measure_study(site, client, name):
    """Yield each page's first and later time, and then the command's."""
    for path in PAGES.values():
        response, first, later = time_request(client, path.format(name=name), 7)
        response.raise_for_status()
        yield f"{1000 * first:,.0f} / {1000 * later:,.0f} ms"
    yield f"{1000 * time_call(site.run_command, 'report', name, repeat_count=3):,.0f} ms"


def main():
    print_header("Log rows", "Items", "Target", *PAGES, "`report` command")
    with Site() as site:
        site.create_users("reader", role="engineer", projects=["default"])
        client = site.create_client("reader")
        site.add_token(client, "reader")
        for row_count, size, target in SCENARIOS:
            name = f"s{row_count}"
            create_judged_study(site, name, row_count, size)
            item_count = site.run_python(f"print(Study.get_by_name({name!r}).items.count())")
            cells = f"{row_count:,}", f"{int(item_count):,}", f"under {target} ms"
            print_row(*cells, *measure_study(site, client, name))


if __name__ == "__main__":
    main()
