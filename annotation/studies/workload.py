"""Says, before a study is stored, how much work it will take."""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

from django.utils.translation import gettext as _

from annotation.studies.members import count_available_raters
from annotation.studies.opinions import get_target_vote_count
from annotation.studies.planning import USUAL_SIZES, Plan
from annotation.studies.reuse.lookup import ReuseLookup

BATCH_SIZE = 2000


class WorkloadEstimate(NamedTuple):
    """Counts of judgements. The first two exclude what is known already."""

    first_round: int
    maximum: int
    known: int


def estimate_workload(plan: Plan) -> WorkloadEstimate:
    study = plan.study
    if study.is_comparison and not study.differing_count:
        return WorkloadEstimate(0, 0, 0)
    member_count = count_available_raters(study.log.project_id, plan.members)
    team_size = max(member_count, study.rater_count)
    first_round = maximum = known = 0
    for items in batched((drawn.item for drawn in plan.sample.items), BATCH_SIZE, strict=False):
        lookup = ReuseLookup(study, items)
        for item in items:
            weight = item.get_weight(study.round_count)
            target = min(team_size, get_target_vote_count(weight, study.rater_count))
            judgements = lookup.find_judgements(item)
            has_final = any(judgement.final for judgement in judgements)
            known_count = target if has_final else min(target, len(judgements))
            first_round += max(0, study.rater_count - known_count) if item.round == 1 else 0
            maximum += target - known_count
            if item.frequent_round and member_count == team_size == 1 and not judgements:
                maximum += 1  # a lone rater's final judgement
            known += known_count
    return WorkloadEstimate(first_round, maximum, known)


def get_summary(plan: Plan) -> str:
    study, workload = plan.study, estimate_workload(plan)
    sentences = [
        _("%(differing)s of %(rows)s rows differ (%(ratio)s).")
        if study.is_comparison
        else _("Rows to draw from: %(rows)s."),
        _("Judgements needed: %(most)s.")
        if workload.first_round == workload.maximum
        else _("Judgements needed: about %(fewest)s to %(most)s."),
    ]
    if workload.known:
        sentences.append(_("Already known from other studies: %(known)s."))
    return " ".join(sentences) % {
        "rows": f"{study.row_count:,}",
        "differing": f"{study.differing_count:,}",
        "ratio": f"{study.differing_count / study.row_count:.1%}",
        "fewest": f"{workload.first_round:,}",
        "most": f"{workload.maximum:,}",
        "known": f"{workload.known:,}",
    }


def get_notes(plans: Sequence[Plan]) -> list[str]:
    notes = []
    if len(plans) > 1 and plans[0].study.reuse:
        notes.append(_("The candidates share their judgements, so together they can need fewer."))
    for study in (plan.study for plan in plans):
        if study.size and study.size not in USUAL_SIZES:
            notes.append(_("The usual size is 100 to 200 rows."))
        for message, counts in (
            (_("Rows left out because %(model)s failed: %(rows)s."), study.failed_counts),
            (_("Rows left out because %(model)s was not asked: %(rows)s."), study.not_asked_counts),
        ):
            notes += [
                message % {"model": name, "rows": f"{count:,}"}
                for name, count in zip(study.model_names, counts, strict=True)
                if count
            ]
    return list(dict.fromkeys(notes))
