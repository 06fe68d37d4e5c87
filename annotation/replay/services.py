"""Creates, starts and discards replays."""

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from annotation.replay.models import Call, Replay, Variant
from annotation.replay.planning import ReplayPlan
from evalsite.accounts.models import User
from evalsite.core.batches import delete_in_batches
from evalsite.core.errors import InputError
from evalsite.core.progress import Progress
from evalsite.jobs.models import Job
from evalsite.jobs.runner import JobResult
lazy from annotation.replay.runner import run_replay


def create_replay(plan: ReplayPlan, user: User | None = None) -> Replay:
    replay = plan.replay
    replay.created_by = user
    Replay.validate_new_name(replay.name)
    try:
        with transaction.atomic():
            replay.save()
            Variant.objects.bulk_create(plan.variants)
    except IntegrityError:  # a concurrent request took the name
        Replay.validate_new_name(replay.name)
        raise
    return replay


def start_replay(replay: Replay, user: User) -> Job:
    """Starts or resumes the replay in the worker. Idempotent."""
    if replay.result_id:
        raise InputError(_("The replay has finished."))
    return replay.start_job_once(
        run_replay_job,
        title=_("Replaying into “%(name)s”") % {"name": replay.name},
        user=user,
        project=replay.project,
        return_url=replay.get_absolute_url(),
        arguments={"name": replay.name},
    )


def run_replay_job(*, progress: Progress, name: str) -> JobResult:
    replay = Replay.get_by_name(name)
    run_replay(replay, progress)
    return JobResult(replay.get_absolute_url())


def discard_replay(replay: Replay) -> None:
    """Deletes an unfinished replay and its responses, and stops any run of it."""
    if replay.result_id:
        raise InputError(_("The replay has finished, and is deleted only with its log."))
    replay.acquire_run_token()
    delete_in_batches(Call.objects.filter(variant__replay=replay))
    Replay.objects.filter(pk=replay.pk, result=None).delete()
