"""Checks any log against the project's corrected cases, without labelling."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from annotation.logs.models import Log
from annotation.outputs.types import (
    Document,
    Failed,
    Output,
    OutputType,
    Parse,
    ResultList,
)
from annotation.studies.models import Study
from metrics.cases.errors import load_verdicts
from metrics.cases.log_outputs import find_outputs
from metrics.cases.models import BadCase, compute_case_key
from metrics.cases.selectors import get_case_items, load_current_cases
from metrics.results.periods import get_output_time

MAX_EARLIER_LOGS = 10  # searched for the last time that a query was asked


class CheckStatus(models.TextChoices):
    """From the most to the least severe."""

    BROKEN_AGAIN = "broken_again", _("Broken again")
    STILL_WRONG = "still_wrong", _("Still wrong")
    FAILED = "failed", _("Call failed")
    UNJUDGED = "unjudged", _("Changed, not judged")
    FIXED = "fixed", _("Fixed")


SEVERITY_ORDER = list(CheckStatus)
ALWAYS_COUNTED = [CheckStatus.FIXED, CheckStatus.STILL_WRONG, CheckStatus.BROKEN_AGAIN]

type RegressionCounts = dict[str, dict[str, int]]


@dataclass(frozen=True)
class Check:
    case: BadCase
    model: str
    output: Output  # the one with the most severe status, if the model gave several
    row_count: int
    status: CheckStatus


def check_log(log: Log, model_names: Sequence[str]) -> list[Check]:
    """Check each model on the corrected queries in `log`. The first model is the one in service."""
    records = log.project.bad_cases.corrected()
    cases = load_current_cases(records.filter(output_type__in=set(log.output_types.values())))
    output_time = get_output_time(log, log.period_start)
    # The wrong outputs of these cases count as broken again.
    previously_correct = {case for case in cases if case.fixed_at and case.fixed_at < output_time}
    checks = []
    for model in model_names:
        results = _check_model(log, model, cases)
        wrong = {check.case for check in results if check.status == CheckStatus.STILL_WRONG}
        broken = wrong & previously_correct
        broken |= _find_last_correct(log, model, wrong - broken)
        checks += [
            replace(check, status=CheckStatus.BROKEN_AGAIN) if check.case in broken else check
            for check in results
        ]
        if model == model_names[0]:
            previously_correct |= _get_fixed_cases(results)
    return sorted(checks, key=lambda c: (SEVERITY_ORDER.index(c.status), -c.row_count, c.case.pk))


def get_regression_counts(study: Study) -> RegressionCounts | None:
    if not study.measures_correctness:
        return None
    return count_checks(check_log(study.log, study.model_names), study.model_names)


def count_checks(checks: Collection[Check], model_names: Sequence[str]) -> RegressionCounts | None:
    """Count by model and status. `failed` and `unjudged` are omitted if no check has them."""
    counts = Counter((check.model, check.status) for check in checks)
    statuses = dict.fromkeys([*ALWAYS_COUNTED, *(check.status for check in checks)])
    checked_models = {check.model for check in checks}
    return {
        model: {status.value: counts[model, status] for status in statuses}
        for model in model_names
        if model in checked_models
    } or None


def get_regression_rows(
    counts: RegressionCounts,
) -> tuple[list[CheckStatus], list[tuple[str, list[tuple[CheckStatus, int]]]]]:
    """Return the statuses that `counts` has, and each model's counts in that order."""
    present = [status for status in CheckStatus if any(status in each for each in counts.values())]
    statuses = list(dict.fromkeys([*ALWAYS_COUNTED, *present]))
    return statuses, [(model, [(s, each[s]) for s in statuses]) for model, each in counts.items()]


def _find_last_correct(log: Log, model: str, cases: set[BadCase]) -> set[BadCase]:
    """Return the cases that were correct in the latest earlier log that answered them."""
    before = Q(period_start__lt=log.period_start) | Q(period_start=log.period_start, pk__lt=log.pk)
    earlier_logs = log.project.logs.filter(before).order_by("-period_start", "-pk")
    correct: set[BadCase] = set()
    for earlier in earlier_logs.defer("summary", "mapping")[:MAX_EARLIER_LOGS] if cases else ():
        in_service = earlier.model_names[:1] if earlier.kind == Log.Kind.TRAFFIC else []
        for name in [model] if model in earlier.model_names else in_service:
            results = _check_model(earlier, name, cases)
            correct |= _get_fixed_cases(results)
            cases = cases - {check.case for check in results if check.status != CheckStatus.FAILED}
    return correct


def _get_fixed_cases(checks: Iterable[Check]) -> set[BadCase]:
    return {check.case for check in checks if check.status == CheckStatus.FIXED}


def _check_model(log: Log, model: str, cases: Iterable[BadCase]) -> list[Check]:
    output_type = log.output_types[model]
    cases_by_key = {case.key: case for case in cases if case.output_type == output_type}
    if not (queries := {case.query for case in cases_by_key.values()}):
        return []
    get_judged_statuses = cache(lambda: _load_judged_statuses(log, queries))
    checks: dict[str, Check] = {}
    for key, output, row_count in find_outputs(log, model, queries):
        if key not in cases_by_key:
            continue
        status = compare_with_correction(cases_by_key[key], output)
        if status != CheckStatus.FIXED and output_type == OutputType.REPLY:
            status = get_judged_statuses().get((key, output), status)
        check = Check(cases_by_key[key], model, output, row_count, status)
        if other := checks.get(key):
            check = min(other, check, key=lambda each: SEVERITY_ORDER.index(each.status))
            check = replace(check, row_count=other.row_count + row_count)
        checks[key] = check
    return list(checks.values())


def compare_with_correction(case: BadCase, output: Output) -> CheckStatus:
    match output, case.get_correction():
        case Failed(), _:
            return CheckStatus.FAILED
        case Parse() as parse, correction:
            is_correct = (Parse(parse.intent) if case.intent_only else parse) == correction
        case ResultList() as results, ResultList(entries=expected_entries):
            top_results = ResultList(results.entries[: case.top_k])
            is_correct = top_results != case.get_output() and all(
                any(_matches_entry(expected, entry) for entry in top_results.entries)
                for expected in expected_entries
            )
        case _, correction:
            # A reply has many correct wordings, so any text but these two needs a judgement.
            text = output.to_text()
            is_correct = correction is not None and text == correction.to_text()
            if text and not is_correct and text != case.get_output().to_text():
                return CheckStatus.UNJUDGED
    return CheckStatus.FIXED if is_correct else CheckStatus.STILL_WRONG


def get_entry_label(entry: Document) -> str:
    """Return the string by which a correction names an entry of a result list."""
    return " ".join((entry.url or entry.title or entry.text).split())


def _matches_entry(expected: Document, entry: Document) -> bool:
    fields = entry.url, entry.title, entry.text
    return get_entry_label(expected) in {" ".join(field.split()) for field in fields}


def _load_judged_statuses(log: Log, queries: set[str]) -> dict[tuple[str, Output], CheckStatus]:
    """Return what the studies of `log` found for each (case key, output) of `queries`."""
    items = get_case_items(log.project).filter(study__log=log, query__in=queries).order_by("pk")
    verdicts, statuses = load_verdicts(items), {}
    for item in items:
        key = compute_case_key(item.query, item.context, item.study.output_type)
        verdict = verdicts[item.pk]
        if verdict.wrong_indexes or verdict.correct_index is not None:
            for index, output in enumerate(item.get_outputs()):
                is_wrong = index in verdict.wrong_indexes
                statuses[key, output] = CheckStatus.STILL_WRONG if is_wrong else CheckStatus.FIXED
    return statuses
