import logging
from typing import Any

from annotation.logs.models import Log
from annotation.studies.creation import create_study
from annotation.studies.models import Study
from annotation.studies.planning import get_setup
from annotation.studies.presets import TRACKING_KIND
from evalsite.core.errors import InputError
from evalsite.core.names import get_unused_name
from evalsite.projects.models import Project
from metrics.trends.models import Routine
from metrics.trends.selectors import get_routine, get_tracking_studies

logger = logging.getLogger(__name__)


def save_routine(project: Project, **values: Any) -> None:
    Routine.objects.update_or_create(project=project, defaults=values)


def start_routine_study(log: Log) -> None:
    """Create the tracking study of a new traffic log, if the project's routine asks for one."""
    if log.kind != Log.Kind.TRAFFIC or not get_routine(log.project).is_automatic:
        return
    name = get_unused_name(f"{log.name[:85]}-tracking", Study)
    try:
        create_study(name, log=log, user=log.created_by, **_get_latest_setup(log))
    except InputError as error:
        # The import stands, and the project's page offers to create the study.
        logger.warning("No tracking study was created for log %s: %s", log, error)


def _get_latest_setup(log: Log) -> dict[str, Any]:
    """Return the options of the latest tracking study, without names that `log` lacks."""
    latest = get_tracking_studies(log.project).filter(parent=None).first()
    if latest is None:
        return {"kind": TRACKING_KIND}
    return get_setup(latest) | {
        "model_names": [name for name in latest.model_names if name in log.model_names],
        "shown_columns": [name for name in latest.shown_columns if name in log.metadata_names],
    }
