"""The report JSON, which docs/reports.md specifies. Within a version, keys are only added."""

from typing import Any

from metrics.reports import notes, wording
from metrics.reports.codec import encode_figure
from metrics.reports.figures.comparison import Balance, Comparison
from metrics.reports.figures.raters import QuestionAgreement, Raters
from metrics.reports.figures.slices import Slice
from metrics.reports.figures.traffic import Traffic
from metrics.reports.gate import get_gate
from metrics.reports.judge_serializers import serialize_judges
from metrics.reports.report import Report, Signature

VERSION = 1

Data = dict[str, Any]


def serialize_report(report: Report) -> Data:
    comparison, traffic, raters = report.comparison, report.traffic, report.raters
    return {
        "version": VERSION,
        "study": report.study_name,
        "kind": report.kind,
        "output_type": report.output_type.value,
        "models": report.models,
        "complete": report.is_complete,
        "provisional": report.is_provisional,
        "summary": wording.get_headline(report),
        "gate": get_gate(report).value,
        "log": _serialize_log(report, report.row_count, comparison),
        "traffic": traffic and _serialize_traffic(report, traffic, report.row_count),
        "change": encode_figure(comparison.latest.change) if comparison and traffic else None,
        "gsb": comparison and _serialize_balance(comparison.overall),
        "dimensions": comparison and _serialize_dimensions(comparison),
        "tags": encode_figure(report.tags),
        "slices": report.slicing and [_serialize_slice(report, s) for s in report.slicing.slices],
        "judge": report.judges and serialize_judges(report.judges),
        "agreement": _serialize_agreements(raters or Raters([], None, None, {})),
        "verdict": comparison and _serialize_verdict(report, comparison),
        "looks": comparison and _serialize_analyses(report, comparison),
        "explanation": encode_figure(report.explanation),
        "raters": raters and encode_figure(raters.people),
        "ratings": encode_figure(report.ratings),
        "causes": report.causes,
        "regression": report.regression,
        "sign_off": report.signature and _serialize_signature(report.signature),
        "notes": [*notes.get_warnings(report), *notes.get_notes(report)],
        "basis": encode_figure(report.basis),
    }


def _serialize_log(report: Report, row_count: int, counts: Comparison | Slice | None) -> Data:
    return {
        "name": report.basis.log_name,
        "rows": row_count,
        "differing": counts and counts.differing_count,
        "diff_ratio": counts and counts.diff_ratio,
    }


def _serialize_traffic(report: Report, traffic: Traffic, log_row_count: int) -> Data:
    models = zip(report.models, traffic.accuracies, traffic.parsed_counts, strict=True)
    return {
        "rows": traffic.row_count,
        "models": {
            name: {**encode_figure(accuracy), "coverage": parsed_count / log_row_count}
            for name, accuracy, parsed_count in models
        },
    }


def _serialize_balance(balance: Balance) -> Data:
    return {
        "rows": balance.gsb.row_count,
        **encode_figure(balance.gsb),
        "net": encode_figure(balance.net),
        "majority": {
            label: round(count) for label, count in encode_figure(balance.majority).items()
        },
        "ratio": balance.gsb.ratio,
        "win_rate": balance.gsb.win_rate,
        "sign_test": balance.majority.p_value,
    }


def _serialize_dimensions(comparison: Comparison) -> Data | None:
    return {
        dimension.name: {**_serialize_balance(dimension.balance), "veto": dimension.is_veto}
        for dimension in comparison.dimensions
    } or None


def _serialize_slice(report: Report, entry: Slice) -> Data:
    return {
        "value": entry.value,
        "log": _serialize_log(report, entry.row_count, entry),
        "traffic": entry.traffic and _serialize_traffic(report, entry.traffic, entry.row_count),
        "gsb": entry.balance and _serialize_balance(entry.balance),
        "grades": encode_figure(entry.grades),
        "worse": entry.is_worse,
        "too_few": entry.is_undersampled,
    }


def _serialize_agreements(raters: Raters) -> Data:
    dimensions = {name: _serialize_agreement(a) for name, a in raters.dimensions.items()}
    return {
        "preference": raters.preference and _serialize_agreement(raters.preference),
        "correctness": raters.correctness and _serialize_agreement(raters.correctness),
        "dimensions": dimensions or None,
    }


def _serialize_agreement(agreement: QuestionAgreement) -> Data:
    data = encode_figure(agreement)
    return {**data.pop("overall"), **data}


def _serialize_verdict(report: Report, comparison: Comparison) -> Data:
    next_step = wording.get_next_step(report)
    return {
        "decision": comparison.decision.value,
        "large_change": comparison.is_large_change,
        "excess_failures": comparison.has_excess_failures,
        "constraint": encode_figure(comparison.constraint),
        "reasons": [*wording.get_reasons(report, comparison), *filter(None, [next_step])],
    }


def _serialize_analyses(report: Report, comparison: Comparison) -> list[Data]:
    return [
        {
            "round": analysis.round_number,
            "net": encode_figure(analysis.net),
            "decision": analysis.decision.value,
        }
        for analysis in comparison.analyses[: report.basis.completed_round_count]
    ]


def _serialize_signature(signature: Signature) -> Data:
    return {
        "decision": signature.decision,
        "note": signature.note,
        "by": signature.username,
        "at": signature.signed_at,
    }
