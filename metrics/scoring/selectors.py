from django.db.models import Q, QuerySet

from annotation.logs.models import Log
from annotation.logs.summary import get_summary
from evalsite.accounts.models import User
from evalsite.projects.models import Project
from metrics.scoring.models import StoredScorer


def get_scorers(project: Project, user: User) -> QuerySet[StoredScorer]:
    """Return the project's scorers; for an admin, also those without a project."""
    condition = Q(project=project) | Q(project=None) if user.is_admin else Q(project=project)
    return StoredScorer.objects.filter(condition)


def has_replies(log: Log) -> bool:
    """False if `log` has no model or only intents.

    Short replies are imported as intents, so a column of references counts as proof of replies.
    """
    if log.reply_models or (log.model_names and log.mapping.get("reference")):
        return True
    return get_summary(log)["differing_reply_count"] is not None
