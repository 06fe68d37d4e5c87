"""Scoring started from a page: it runs as a job and is stored as a text run."""

from collections.abc import Mapping

from django.core.exceptions import ObjectDoesNotExist
from django.core.files.uploadedfile import UploadedFile
from django.urls import reverse
from django.utils.translation import gettext as _

from annotation.logs.models import Log, Upload
from annotation.logs.storage import open_local_path
from annotation.logs.uploads import create_upload
from evalsite.accounts.models import User
from evalsite.core.errors import InputError
from evalsite.core.progress import Progress
from evalsite.core.uploads import open_upload_path
from evalsite.jobs.models import Job
from evalsite.jobs.runner import JobResult
from evalsite.jobs.services import start_job
from evalsite.projects.models import Project
from metrics.scoring.definitions import PassThresholds
from metrics.scoring.files import TextFile
from metrics.scoring.models import StoredScorer, TextRun
from metrics.scoring.scorers import get_or_train_scorer
lazy from metrics.scoring import sentences
lazy from metrics.scoring.replies import Replies, load_file_replies, load_log_replies
lazy from metrics.scoring.scores import Scores, compute_scores

# Smaller uploads are validated in the request, so that the form shows the error.
MAX_INLINE_VALIDATION_BYTES = 1_000_000


def start_scoring(
    uploads: Mapping[str, UploadedFile[bytes]],
    *,
    project: Project,
    log: Log | None,
    scorer: StoredScorer | None,
    thresholds: PassThresholds,
    user: User,
) -> Job:
    """`uploads` may hold `generated`, `reference`, `trees`, `input` and `corpus`."""
    texts = {field: file for field, file in uploads.items() if field != "corpus"}
    if not log and sum(file.size or 0 for file in texts.values()) <= MAX_INLINE_VALIDATION_BYTES:
        _load_replies(None, {field: _read_upload(file) for field, file in texts.items()})
    return start_job(
        score_uploads,
        title=_("Scoring %s") % (log or uploads["generated"]).name,
        user=user,
        project=project,
        return_url=reverse(
            "scoring:log_text_scores" if log else "scoring:text_scores",
            args=[(log or project).name],
        ),
        arguments={
            "uploads": {
                field: create_upload(file, user=user).pk for field, file in uploads.items()
            },
            "project_id": project.pk,
            "log_id": log.pk if log else None,
            "scorer_id": scorer.pk if scorer else None,
            "marks": vars(thresholds),
            "user_id": user.pk,
        },
    )


def score_uploads(
    *,
    progress: Progress,
    uploads: dict[str, int],
    project_id: int,
    log_id: int | None,
    scorer_id: int | None,
    marks: dict[str, float],
    user_id: int,
) -> JobResult:
    """The job of `start_scoring`. The uploads survive a failure, so that it can be retried."""
    try:
        project = Project.objects.get(pk=project_id)
        log = Log.objects.get(pk=log_id) if log_id else None
        scorer = StoredScorer.objects.get(pk=scorer_id) if scorer_id else None
        stored_uploads = {field: Upload.objects.get(pk=pk) for field, pk in uploads.items()}
    except ObjectDoesNotExist as error:
        raise InputError(_("The job’s log, scorer or uploaded files have been deleted.")) from error
    files = {}
    for field, upload in stored_uploads.items():
        progress(0, _("Reading %s") % upload.name)
        with open_local_path(str(upload.file.name)) as path:
            files[field] = TextFile.read(path, name=upload.name)
    replies = _load_replies(log, files)
    if "corpus" in files:
        scorer = get_or_train_scorer(files.pop("corpus"), project, progress)
    scores = compute_scores(replies, scorer, PassThresholds(**marks), progress)
    progress(0.95, _("Saving the scores"))
    run = create_text_run(scores, project=project, log=log, user=User.objects.get(pk=user_id))
    Upload.objects.filter(pk__in=uploads.values()).delete()
    return JobResult(run.get_absolute_url())


def create_text_run(
    scores: Scores, *, project: Project, log: Log | None, user: User | None
) -> TextRun:
    models = list(scores.columns)
    run = TextRun(
        project=project, log=log, model_names=models, summary=scores.summary, created_by=user
    )
    sentences.save_sentences(run, scores)
    run.save()
    return run


def _read_upload(upload: UploadedFile[bytes]) -> TextFile:
    with open_upload_path(upload) as path:
        return TextFile.read(path, name=str(upload.name))


def _load_replies(log: Log | None, files: Mapping[str, TextFile]) -> Replies:
    if log:
        return load_log_replies(log, trees=files.get("trees"))
    return load_file_replies(files["generated"], *map(files.get, ("reference", "trees", "input")))
