"""Bad cases, training samples and dictionary values as tables."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from django.utils.translation import gettext as _

from annotation.outputs.types import Output, OutputType, Parse
from annotation.studies.exports import get_output_cell
from annotation.studies.models import SampledRow, Study
from evalsite.core.errors import InputError
from evalsite.projects.models import Project
from metrics.cases.causes import get_slot_values
from metrics.cases.entries import get_study_entries
from metrics.cases.listing import CaseDetails, get_cases, group_cases, iter_details
from metrics.cases.rasa import get_training_intent, is_resolved_value
from metrics.cases.selectors import get_corrections, get_traffic_studies, split_by_output_type

type Table = tuple[list[str], list[list[Any]]]

CASE_COLUMNS = [
    *("context", "traffic_share", "similar_group", "in_scope", "cause", "cause_suggested", "tags"),
    *("state", "right_intent", "right_slots", "correction", "note"),
]
PARSE_COLUMNS = {"cause", "cause_suggested", "right_intent", "right_slots", "intent", "slots"}
NON_PARSE_COLUMNS = {"tags", "correction"}


def build_study_case_table(study: Study) -> Table:
    """Return one row per sampled row with a wrong output, in the order of the list."""
    if not study.measures_correctness:
        message = _("The study “%s” does not ask about correctness, so it has no bad cases.")
        raise InputError(message % study)
    keys = {entry.item_id: entry.key for entry in get_study_entries(study).entries}
    item_cells, row_numbers = defaultdict(list), defaultdict(list)
    for item in study.items.only("study", "query", "outputs").order_by("pk").in_bulk(keys).values():
        cells = [item.query, *map(get_output_cell, item.get_outputs())]
        item_cells[keys[item.pk]].append((item.pk, cells))
    sampled_rows = SampledRow.objects.filter(item__study=study).order_by("row_number")
    for item_id, row_number in sampled_rows.values_list("item", "row_number"):
        row_numbers[item_id].append(row_number)
    columns = _select_columns(CASE_COLUMNS, [study.output_type])
    rows = [
        [number, *cells, *map(case_cells.get, columns)]
        for details, case_cells in _iter_case_cells([study])
        for item_id, cells in item_cells[details.case.entry.key]
        for number in row_numbers[item_id]
    ]
    # A model may be called "state" or "note", and its column keeps its name.
    columns = [f"case_{name}" if name in study.model_names else name for name in columns]
    return ["row", "query", *study.model_names, *columns], rows


def build_project_case_table(project: Project, studies: Sequence[Study] | None = None) -> Table:
    """Return one row per case of `studies`, by default of all traffic, with its latest output."""
    studies_by_type = split_by_output_type(
        get_traffic_studies(project) if studies is None else studies
    )
    columns = _select_columns(CASE_COLUMNS, studies_by_type)
    rows = [
        [details.item.query, model, get_output_cell(output), *map(cells.get, columns)]
        for same_type_studies in studies_by_type.values()
        for details, cells in _iter_case_cells(same_type_studies)
        for model, output in details.wrong_outputs[:1]
    ]
    return ["query", "model", "output", *columns], rows


def _select_columns(columns: Sequence[str], output_types: Collection[str]) -> list[str]:
    has_others = any(output_type != OutputType.PARSE for output_type in output_types)
    if not has_others:
        return [name for name in columns if name not in NON_PARSE_COLUMNS]
    has_parses = OutputType.PARSE in output_types
    return [name for name in columns if has_parses or name not in PARSE_COLUMNS]


def _iter_case_cells(studies: Sequence[Study]) -> Iterator[tuple[CaseDetails, dict[str, Any]]]:
    groups = group_cases(get_cases(studies), studies[0].output_type)
    cases = [case for group in groups for case in group.cases]
    group_numbers: dict[int, int] = {}
    for details in iter_details(studies[0].log.project_id, cases):
        case, record, entry = details.case, details.record, details.case.entry
        cells = {
            "context": details.item.context or None,
            "traffic_share": entry.share,
            "similar_group": group_numbers.setdefault(entry.group_number, len(group_numbers) + 1),
            "in_scope": "yes" if entry.verdict.in_scope else "no",
            "cause": case.cause.value,
            "cause_suggested": "yes" if case.is_suggested and case.cause.number else "no",
            "tags": ";".join(case.tags),
            "state": case.state.value,
            "note": record.note if record else "",
        }
        if isinstance(correction := record and record.get_correction(), Parse):
            slots = [{"name": slot.name, "value": slot.value} for slot in sorted(correction.slots)]
            cells |= {"right_intent": get_training_intent(correction), "right_slots": slots or None}
        elif correction:
            cells["correction"] = get_output_cell(correction)
        yield details, cells


def build_training_table(project: Project) -> Table:
    cases = list(project.bad_cases.corrected())
    output_types = {case.output_type for case in cases}
    columns = _select_columns(["query", "intent", "slots", "correction", "context"], output_types)
    rows = [
        {"query": case.query, "context": case.context} | _get_training_cells(case.get_correction())
        for case in cases
    ]
    return columns, [[*map(row.get, columns)] for row in rows]


def _get_training_cells(correction: Output | None) -> dict[str, Any]:
    if isinstance(correction, Parse):
        return {"intent": get_training_intent(correction), "slots": correction.to_json()["slots"]}
    return {"correction": correction and get_output_cell(correction)}


def build_dictionary_table(project: Project) -> Table:
    """Return each slot value of the corrections, its span, and how often the model missed it."""
    case_counts: Counter[tuple[str, str, str]] = Counter()
    missed_counts: Counter[tuple[str, str, str]] = Counter()
    for case, correction in get_corrections(project, Parse):
        predicted = get_slot_values(Parse.from_json(case.output))
        for slot in correction.slots:
            if not is_resolved_value(slot):
                entry = slot.name, slot.value, slot.text
                case_counts[entry] += 1
                missed_counts[entry] += (slot.name, slot.value) not in predicted
    rows = [[*entry, case_counts[entry], missed_counts[entry]] for entry in sorted(case_counts)]
    return ["slot", "value", "words", "cases", "missed"], rows
