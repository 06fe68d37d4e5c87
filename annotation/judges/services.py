"""Saves, starts, chooses and deletes judges."""

from django.utils.translation import gettext as _

from annotation.judges.models import Judge, PredictionSet
from annotation.judges.planning import validate_no_conflict
from annotation.judges.predictions import delete_unused_sets
from annotation.studies.locking import lock_study, validate_open
from annotation.studies.models import Study
from annotation.studies.refreshing import change_study
from evalsite.accounts.models import User
from evalsite.core.errors import InputError
from evalsite.core.progress import Progress
from evalsite.jobs.models import Job
from evalsite.jobs.runner import JobResult
lazy from annotation.judges.runner import run_judge

SETTING_FIELDS = ("endpoint", "chat_model", "prompt", "pool_size")


def save_judge(judge: Judge) -> Judge:
    """Stores a result of `build_judge`, or updates the study's judge of the same name."""
    settings = {field: getattr(judge, field) for field in SETTING_FIELDS}
    with lock_study(judge.study):
        validate_no_conflict(judge)
        stored = judge.study.judges.filter(name=judge.name).first()
        if (
            stored
            and stored.is_running
            and any(getattr(stored, f) != settings[f] for f in settings)
        ):
            raise InputError(
                _("The judge “%(name)s” is running with other settings.") % {"name": judge.name}
            )
        return judge.study.judges.update_or_create(name=judge.name, defaults=settings)[0]


def start_judge(judge: Judge, user: User) -> Job:
    """Starts or resumes the judge in the worker. Idempotent."""
    validate_open(judge.study)
    if judge.endpoint is None:
        raise InputError(_("The judge “%(name)s” has no endpoint to run.") % {"name": judge.name})
    return judge.start_job_once(
        run_judge_job,
        title=_("Running the judge “%(name)s”") % {"name": judge.name},
        user=user,
        project=judge.study.log.project,
        return_url=judge.get_absolute_url(),
        arguments={"judge_id": judge.pk},
    )


def run_judge_job(*, progress: Progress, judge_id: int) -> JobResult:
    judge = Judge.objects.filter(pk=judge_id).first()
    if judge is None:
        raise InputError(_("The judge was deleted."))
    run_judge(judge, progress)
    return JobResult(judge.get_absolute_url())


def set_assisting_judge(study: Study, judge: Judge | None) -> None:
    """With None, the estimates and the verdict rest on human judgements alone."""
    if judge and not judge.prediction_set_id:
        raise InputError(_("The judge “%(name)s” has no predictions yet.") % {"name": judge.name})
    with change_study(study, item_ids=[]):
        study.judges.update(assists=False)
        if judge:
            study.judges.filter(pk=judge.pk).update(assists=True)


def delete_judge(judge: Judge) -> None:
    """Stops any run of it. The stored replies are kept for other judges."""
    with change_study(judge.study, item_ids=[]):
        row = Judge.objects.filter(pk=judge.pk)
        set_ids = list(row.values_list("prediction_set", flat=True))
        row.delete()
    delete_unused_sets(PredictionSet.objects.filter(pk__in=set_ids))
