"""How many judgements four candidates take on real data, through the commands.

    python -m benchmarks.candidates [SEED | default]...

HINT3's four other systems are compared with Rasa, at a confidence threshold of 0.5. The rater is
the data set's labels: it answers one round at a time, and only what is not yet judged. The exit
code is 1 if a verdict is neither `undecided` nor that on all 397 rows, or if the mean number of
judgements is over MAX_JUDGEMENT_COUNT.
"""

import csv
import json
import sys
from statistics import fmean

from benchmarks.tables import print_header, print_row, report_misses
from tests.support.site import SHARED_DIRECTORY, Site

DATA_DIRECTORY = SHARED_DIRECTORY / "data/hint3"
BASELINE, CANDIDATES = "rasa", ["dialogflow", "luis", "haptik", "bert"]
THRESHOLD, NO_INTENT = 0.5, "NO_NODES_DETECTED"
MAX_JUDGEMENT_COUNT = 446  # half of what four separate studies take in release 0.1.0


def read_rows():
    """Each row's query, its expected intent and each system's. An empty intent is unparsed."""
    rows = {}
    for system in (BASELINE, *CANDIDATES):
        with (DATA_DIRECTORY / f"{system}.csv").open() as file:
            for index, line in enumerate(csv.DictReader(file)):
                expected = line["label"].replace(NO_INTENT, "")
                row = rows.setdefault(index, {"query": line["sentence"], "expected": expected})
                is_parsed = float(line["predicted_node_score"]) >= THRESHOLD
                row[system] = line["predicted_node"].replace(NO_INTENT, "") * is_parsed
    return list(rows.values())


def write_table(path, columns, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *rows])
    return path


def import_log(site, rows):
    columns = ["query", BASELINE, *CANDIDATES]
    path = write_table(site.directory / "log.csv", columns, ([r[c] for c in columns] for r in rows))
    site.run_command(
        "import_log", path, "--name", "hint3", *(f"--model={m}={m}" for m in columns[1:])
    )


def import_labels(site, study, candidate, rows, row_numbers):
    lines = []
    for number in row_numbers:
        row = rows[number - 1]
        answers = [row[model] == row["expected"] for model in (BASELINE, candidate)]
        answers.append(bool(row["expected"]))
        lines.append([number, "hint3", *("yes" if answer else "no" for answer in answers)])
    columns = ["row", "annotator", "x_correct", "y_correct", "in_scope"]
    site.run_command("import_labels", study, write_table(site.directory / "l.csv", columns, lines))


def export_table(site, name, study):
    text = site.run_command("export", name, study, "--format", "jsonl")
    return [json.loads(line) for line in text.splitlines()]


def judge_study(site, study, candidate, rows):
    """Returns the study's report once it is complete, and the number of judgements given."""

    def get_item(line):
        row = rows[line["row"] - 1]
        return row["query"], row[BASELINE], row[candidate]

    sample, judgement_count = export_table(site, "sample", study), 0
    while not (report := read_report(site, study))["complete"]:
        judged_items = set(map(get_item, export_table(site, "labels", study)))
        row_numbers = {
            get_item(line): line["row"]
            for line in sample
            if line["round"] <= report["basis"]["rounds_done"] + 1
            and get_item(line) not in judged_items
        }
        import_labels(site, study, candidate, rows, row_numbers.values())
        judgement_count += len(row_numbers)
    return report, judgement_count


def create_studies(site, name, candidates, *options):
    models = [f"--model={model}" for model in (BASELINE, *candidates)]
    site.run_command("create_study", name, "--log=hint3", "--kind=release", *models, *options)


def read_report(site, study):
    return json.loads(site.run_command("report", study, "--format", "json"))


def measure_full_data(rows):
    """Prints a line per candidate, and returns its verdict in a study of every row."""
    print_header("Candidate", "Verdict on all rows", "Net GSB", "Δprecision", "Δrecall")
    decisions = {}
    with Site(serve=False) as site:
        import_log(site, rows)
        for candidate in CANDIDATES:
            create_studies(site, candidate, [candidate], "--size=all", "--reuse=none")
            import_labels(site, candidate, candidate, rows, range(1, len(rows) + 1))
            report = read_report(site, candidate)
            decisions[candidate] = report["verdict"]["decision"]
            estimates = report["gsb"]["net"], *report["change"].values()
            points = (f"{100 * estimate['value']:+.0f}" for estimate in estimates)
            print_row(candidate, decisions[candidate], *points)
    return decisions


def measure_seed(rows, seed):
    """Returns each candidate's verdict and its number of judgements."""
    outcomes = {}
    with Site(serve=False) as site:
        import_log(site, rows)
        create_studies(site, "next", CANDIDATES, *([] if seed == "default" else [f"--seed={seed}"]))
        entries = json.loads(site.run_command("leaderboard", "hint3", "--format", "json"))
        studies = {entry["model"]: entry["study"] for entry in entries}
        for candidate in CANDIDATES:
            report, judgement_count = judge_study(site, studies[candidate], candidate, rows)
            outcomes[candidate] = report["verdict"]["decision"], judgement_count
    return outcomes


def main(seeds):
    rows, misses, totals = read_rows(), [], []
    full_decisions = measure_full_data(rows)
    print_header("Seed", *CANDIDATES, "Judgements")
    for seed in seeds or ["default"]:
        outcomes = measure_seed(rows, seed)
        totals.append(sum(count for _decision, count in outcomes.values()))
        cells = (f"{decision}, {count}" for decision, count in outcomes.values())
        print_row(seed, *cells, str(totals[-1]))
        misses += [
            f"Seed {seed}, {candidate}: {decision}; expected {full_decisions[candidate]}"
            for candidate, (decision, _count) in outcomes.items()
            if decision not in (full_decisions[candidate], "undecided")
        ]
    if fmean(totals) > MAX_JUDGEMENT_COUNT:
        misses.append(f"{fmean(totals):.0f} judgements; expected at most {MAX_JUDGEMENT_COUNT}")
    return report_misses(misses)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
