"""Invariants of a site after any load or fault, and a table of the results."""

import json
import sys
from collections import Counter
from itertools import cycle

from tests.support import features
from tests.support.users import Annotator, write_log

ROW_COUNT = 20_000
READ_STATE = """
import json
from django.db.models import Count, Exists, F, OuterRef, Q
from annotation.logs.table import open_log
from annotation.studies.cleanup import finish_interrupted_writes

def count_readable_rows(log):
    with open_log(log) as table:
        counted = table.sql("SELECT count(query) FROM log").fetchall()[0][0]
    return log.row_count if counted == log.row_count and log.file.size else None

def list_shared_votes(study, other):
    hashes = Item.objects.filter(study__name=other).values("input_hash")
    votes = Judgement.objects.current().filter(item__study__name=study, item__input_hash__in=hashes)
    return set(votes.values_list("item__input_hash", "user"))

finish_interrupted_writes()  # as the worker would, within seconds
is_vote = Q(judgements__final=False, judgements__withdrawn_at=None)
items = Item.objects.annotate(
    stored=Count("judgements", filter=is_vote),
    asked=Count("judgements", filter=is_vote & Q(judgements__is_reused=False)),
)
gold_answers = GoldAnswer.objects.filter(gold__item=OuterRef("item"), user=OuterRef("user"))
checks = Assignment.objects.filter(Exists(gold_answers), is_check=True)
shared_votes = list_shared_votes("busy", "assisted"), list_shared_votes("assisted", "busy")
print(json.dumps({
    "markers": list(Judgement.objects.filter(source="queue").values_list("comment", flat=True)),
    "answered_check_ids": list(checks.values_list("pk", flat=True)),
    "miscounted": items.exclude(vote_count=F("stored"), asked__lte=F("study__rater_count")).count(),
    "reused": Judgement.objects.current().filter(is_reused=True, final=False).count(),
    "not_reused": len(shared_votes[0] ^ shared_votes[1]),
    "logs": {log.name: count_readable_rows(log) for log in Log.objects.all()},
}))
"""


class ResultTable:
    def __init__(self):
        self.passed = True
        print("| Run | Measured | Target | Met |\n|---|---|---|---|")

    def add_row(self, scenario, measured, target="", met=None):
        self.passed &= met is not False
        word = {True: "yes", False: "NO", None: ""}[met]
        print(f"| {scenario} | {measured} | {target} | {word} |", flush=True)

    def exit(self):
        sys.exit(0 if self.passed else 1)


def start_labelling(site, annotator_count, pause=0):
    """Adds an engineer and two studies too large to finish, and starts the annotators.

    The studies reuse each other's votes and ask gold items. A judge assists the second.
    """
    names = [f"annotator{number}" for number in range(annotator_count)]
    site.create_users("engineer", role="engineer", projects=("default", "bot"))
    site.create_users(*names)
    features.add_gold_study(site, "default", 200, check_percent=10)
    log = write_log(site.directory / "first.csv", ROW_COUNT)
    site.run_command("import_log", log, "--name=first")
    sizes = {"busy": "all", "assisted": "1500"}
    for name, size in sizes.items():
        options = "--log=first", "--kind=release", "--raters=2", "--seed=1"
        site.run_command("create_study", name, f"--size={size}", *options)
    site.run_python("Study.objects.update(ignore_stopping_rule=True)")
    predictions = features.write_answers(site.directory / "predictions.csv", ROW_COUNT)
    site.run_command("import_predictions", "assisted", predictions, "--judge=file")
    site.run_command("choose_judge", "assisted", "--judge=file")
    annotators = [
        Annotator(site.create_client(name), study, pause)
        for name, study in zip(names, cycle(sizes))
    ]
    for annotator in annotators:
        annotator.start()
    return annotators


def read_stored_state(site):
    return json.loads(site.run_python(READ_STATE))


def count_lost_answers(state, saved_markers):
    """`saved_markers` are those of `Annotator`. An answer to a gold item stores no marker."""
    markers, check_ids = set(state["markers"]), set(state["answered_check_ids"])
    return sum(
        marker not in markers and assignment_id not in check_ids
        for marker, assignment_id in saved_markers.items()
    )


def get_saved_markers(annotators):
    return {m: pk for annotator in annotators for m, pk in annotator.saved_markers.copy().items()}


def check_judgements(table, scenario, state, annotators):
    saved, markers = get_saved_markers(annotators), Counter(state["markers"])
    lost = count_lost_answers(state, saved)
    extra = markers.total() - len(saved.keys() & markers.keys())
    check_count = len(state["answered_check_ids"])
    table.add_row(
        scenario,
        f"{len(saved):,} answers acknowledged, {check_count} of them to gold items: {lost} lost, "
        f"{extra} doubled, {state['miscounted']} items miscounted",
        "none of those",
        bool(check_count) and not (lost or extra or state["miscounted"]),
    )
    table.add_row(
        scenario,
        f"{state['reused']:,} votes reused in the other study, {state['not_reused']} missing there",
        "none missing",
        bool(state["reused"]) and not state["not_reused"],
    )
