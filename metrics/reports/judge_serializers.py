"""The key `judge` of the report JSON, which docs/judges.md specifies."""

from collections.abc import Sequence
from typing import Any

from metrics.reports.codec import encode_figure
from metrics.reports.figures.judge_agreement import JudgeAgreement
from metrics.reports.figures.judges import JudgeFigures
from metrics.reports.sections.judges import get_trust_sentence

type Data = dict[str, Any]


def serialize_judges(judges: Sequence[JudgeFigures]) -> Data:
    first, *others = map(_serialize_judge, judges)
    return first | {"others": others}


def _serialize_judge(judge: JudgeFigures) -> Data:
    agreements = [_serialize_agreement(agreement) for agreement in judge.agreements]
    precisions = judge.precisions.items()
    return {
        "name": judge.name,
        "assists": judge.assists,
        "summary": get_trust_sentence(judge),
        "rows": judge.row_count,
        "agreement": agreements[0],
        "questions": agreements,
        "net": encode_figure(judge.net.assisted) if judge.net and judge.assists else None,
        "models": {
            model: {"precision": encode_figure(figure.assisted) if judge.assists else None}
            for model, figure in precisions
        }
        or None,
        "unchecked": {
            "net": judge.net and judge.net.predicted,
            "models": {model: {"precision": figure.predicted} for model, figure in precisions}
            or None,
        },
        "judgements_saved": judge.saved_count if judge.assists else 0,
        "flip_rate": judge.flip_rate,
        "prefers_longer": {"judge": judge.longer_rate, "people": judge.human_longer_rate},
        "disagreements": encode_figure(judge.disagreements),
    }


def _serialize_agreement(agreement: JudgeAgreement) -> Data:
    return {
        "question": agreement.question,
        "rows": agreement.row_count,
        "raw": agreement.raw,
        "kappa": agreement.kappa,
        "confusion": agreement.confusion,
        "bias": agreement.bias,
        "between_people": {"raw": agreement.human_raw, "kappa": agreement.human_kappa},
    }
