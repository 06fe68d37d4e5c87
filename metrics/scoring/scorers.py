"""Training, storing and loading scorers."""

import hashlib
from io import BytesIO
from uuid import uuid4

from django.core.files.base import ContentFile
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from evalsite.core.errors import InputError
from evalsite.core.progress import Progress, ignore_progress
from evalsite.projects.models import Project
from metrics.scoring.files import TextFile
from metrics.scoring.models import StoredScorer
lazy from metrics.text.corpus import MAX_LINE_LENGTH, SEPARATOR, Corpus, InvalidLineError
lazy from metrics.text.scorer import MIN_PAIR_COUNT, Scorer, TooFewPairsError

HASH_CHUNK_SIZE = 1 << 20


def get_or_train_scorer(
    corpus: TextFile, project: Project | None, progress: Progress = ignore_progress
) -> StoredScorer:
    """Return the scorer of `corpus` in `project`. A corpus is trained on once per site."""
    checksum = _compute_checksum(corpus.text)
    matching = StoredScorer.objects.filter(checksum=checksum)
    if stored := matching.filter(project=project).first():
        return stored
    stored = StoredScorer(project=project, name=corpus.name, checksum=checksum)
    if trained := matching.first():
        stored.file, stored.line_count = trained.file.name, trained.line_count
    else:
        progress(0.05, _("Training on %s") % corpus.name)
        scorer, archive = _train_scorer(corpus), BytesIO()
        progress(0.5, _("Saving the scorer"))
        scorer.save(archive)
        stored.line_count = scorer.line_count
        stored.file.save(f"{uuid4().hex}.npz", ContentFile(archive.getvalue()), save=False)
    try:
        with transaction.atomic():
            stored.save()
    except IntegrityError:  # a concurrent job stored the same corpus
        stored.delete_files()
        return matching.get(project=project)
    return stored


def _compute_checksum(text: str) -> str:
    digest = hashlib.sha256()
    for start in range(0, len(text), HASH_CHUNK_SIZE):  # encoding it whole would double the memory
        digest.update(text[start : start + HASH_CHUNK_SIZE].encode(errors="replace"))
    return digest.hexdigest()


def load_scorer(stored: StoredScorer) -> Scorer:
    with stored.file.open("rb") as file:
        return Scorer.load(file)


def _train_scorer(corpus: TextFile) -> Scorer:
    try:
        return Scorer.train(Corpus.sample(corpus.text))
    except InvalidLineError as error:
        message = _(
            "A corpus has one sentence per line, of up to %(limit)s characters, and "
            "%(separator)s on a line of its own between dialogues."
        ) % {"limit": MAX_LINE_LENGTH, "separator": SEPARATOR}
        raise corpus.build_error(error.line, message) from error
    except TooFewPairsError as error:
        message = _("%(file)s is too small to train on: it needs %(pairs)s lines that reply.")
        raise InputError(message % {"file": corpus.name, "pairs": MIN_PAIR_COUNT}) from error
