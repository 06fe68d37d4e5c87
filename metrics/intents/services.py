"""Creating an uploaded train set, and running its baseline as a job."""

from pathlib import Path

from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _

from evalsite.accounts.models import User
from evalsite.core.errors import InputError
from evalsite.core.progress import Progress
from evalsite.core.uploads import open_upload_path
from evalsite.jobs.models import Job
from evalsite.jobs.runner import JobResult
from evalsite.jobs.services import start_job
from evalsite.projects.models import Project
from metrics.intents.models import TrainSet
from metrics.intents.train_sets import read_train_set
lazy from metrics.intents.baseline import run_baseline
lazy from metrics.intents.results import evaluate_train_set


def create_train_set(
    *, file: UploadedFile[bytes], project: Project, fold_count: int, seed: int, user: User
) -> TrainSet:
    with open_upload_path(file) as path:
        examples = read_train_set(path, fold_count=fold_count, seed=seed)
    return project.train_sets.create(
        name=Path(str(file)).stem[:255],
        phrase_count=len(examples),
        intent_count=len({example.intent for example in examples}),
        fold_count=fold_count,
        seed=seed,
        stored_examples=examples,
        created_by=user,
    )


def start_baseline(train_set: TrainSet, user: User) -> Job:
    """Return the train set's active job if it has one."""
    if job := get_active_job(train_set):
        return job
    title = _("Cross-validating %s") % train_set.name
    return start_job(
        store_baseline,
        title=title,
        user=user,
        project=train_set.project,
        return_url=train_set.get_absolute_url(),
        arguments={"pk": train_set.pk},
    )


def get_active_job(train_set: TrainSet) -> Job | None:
    active = Job.objects.filter(project=train_set.project, state__in=Job.ACTIVE_STATES)
    return active.filter(return_url=train_set.get_absolute_url()).first()


def store_baseline(*, pk: int, progress: Progress) -> JobResult:
    stored = TrainSet.objects.filter(pk=pk)
    if not (train_set := stored.first()):
        raise InputError(_("The train set has been deleted."))
    predictions = run_baseline(train_set.examples, progress)
    results = evaluate_train_set(train_set.name, train_set.examples, predictions)
    stored.update(
        baseline_predictions=predictions, micro_accuracy=results.to_json()["micro_accuracy"]["mean"]
    )
    return JobResult(train_set.get_absolute_url())
