"""Creates and edits logs and intents. A log is stored completely or not at all."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

from django.core.files import File
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from annotation.logs.inspection import inspect_table
from annotation.logs.mapping import spec
from annotation.logs.models import Intent, Log
from annotation.logs.notes import Note
from annotation.logs.rows import Row
from annotation.logs.scratch import open_scratch_directory
from annotation.logs.storage import ScratchFile, compute_checksum, save_file
from annotation.logs.transform.derivation import NumberedOutputs, write_outputs, write_rows
from evalsite.accounts.models import User
from evalsite.core.errors import InputError
from evalsite.projects.models import Project
from evalsite.projects.services import get_or_create_project, validate_target_project


def validate_names(log_name: str, project: Project | str, user: User | None) -> None:
    """Check that `user` can create the log `log_name` in `project`."""
    Log.validate_new_name(log_name)
    if not isinstance(project, Project):
        validate_target_project(project, user)


def build_log(table: Path, mapping: spec.Mapping, notes: Iterable[Note], **fields: Any) -> Log:
    """Return the unsaved log of a transformed file. Selectors can read it while `table` exists."""
    log = Log(
        model_names=[*mapping.models],
        output_types={name: mapping.output_types[name] for name in mapping.models},
        score_names=[*mapping.scores],
        metadata_names=[*mapping.metadata],
        own_history_models=[*mapping.models] if mapping.own_history else [],
        threshold=mapping.threshold,
        mapping=mapping.to_json(),
        notes=[note.to_json() for note in notes],
        **fields,
    )
    log.local_table = table
    return log


def create_log(
    rows: Iterable[Row],
    *,
    name: str,
    project: Project | str,
    kind: str = Log.Kind.TRAFFIC,
    output_types: Mapping[str, str] | None = None,
    score_names: Sequence[str] = (),
    metadata_names: Sequence[str] = (),
    threshold: float | None = None,
    period: tuple[datetime, datetime] | None = None,
    user: User | None = None,
) -> Log:
    """Store `rows`, numbered in order. Each has one output per key of `output_types`."""
    validate_names(name, project, user)
    log = Log(
        name=name,
        kind=kind,
        model_names=[*(output_types or ())],
        output_types=dict(output_types or {}),
        score_names=[*score_names],
        metadata_names=[*metadata_names],
        threshold=threshold,
        created_by=user,
    )
    if period:
        log.period_start, log.period_end = period
    with open_scratch_directory() as directory:
        log.local_table = directory / "table"
        write_rows(log, rows, log.local_table)
        return save_log(log, project)


def create_derived_log(
    source: Log,
    *,
    name: str,
    outputs: Mapping[str, NumberedOutputs],
    output_types: Mapping[str, str],
    notes: Iterable[Note] = (),
    user: User | None = None,
    on_create: Callable[[Log], object] = lambda log: None,
) -> Log:
    """Store a copy of `source` with `outputs`, by model name.

    Other rows keep the source's output, or are not asked if the source lacks that model.
    """
    Log.validate_new_name(name)
    log = Log(
        name=name,
        kind=Log.Kind.REPLAY,
        model_names=[*dict.fromkeys([*source.model_names, *outputs])],
        output_types=source.output_types | dict(output_types),
        score_names=source.score_names,
        metadata_names=source.metadata_names,
        own_history_models=source.own_history_models,
        threshold=source.threshold,
        mapping={"unparsed": source.mapping.get("unparsed", [])},
        notes=[note.to_json() for note in notes],
        period_start=source.period_start,
        period_end=source.period_end,
        created_by=user,
    )
    with open_scratch_directory() as directory:
        log.local_table = directory / "table"
        write_outputs(source, log.model_names, outputs, log.local_table)
        return save_log(log, source.project, on_create=on_create)


def save_log(
    log: Log,
    project: Project | str,
    *,
    original: Path | None = None,
    on_create: Callable[[Log], object] = lambda log: None,
) -> Log:
    """Save `log` with its files. `on_create` runs in the same transaction."""
    assert log.local_table
    intents = inspect_table(log)
    try:
        if original:
            with ThreadPoolExecutor(1) as pool, original.open("rb") as file:
                checksum = pool.submit(compute_checksum, original)
                log.file.name = save_file("logs", original.name, File(file))
            log.checksum = checksum.result()
            _note_duplicate(log, project)
        else:
            log.checksum = compute_checksum(log.local_table)
        log.table.name, log.local_table = save_table(log.local_table), None
        with transaction.atomic():
            if not isinstance(project, Project):
                project = get_or_create_project(project, log.created_by)
            log.project = project
            log.save()
            new_intents = [Intent(project=project, name=name) for name in intents]
            Intent.objects.bulk_create(new_intents, ignore_conflicts=True)
            on_create(log)
    except BaseException as error:
        log.delete_files()
        if isinstance(error, IntegrityError):
            Log.validate_new_name(log.name)  # taken by a concurrent import
            if isinstance(project, Project) and not Project.objects.filter(pk=project.pk).exists():
                raise InputError(_("The project “%s” has been deleted.") % project.name) from error
        raise
    return log


def save_table(path: Path) -> str:
    """Move a Parquet file from a scratch directory into storage. Return its stored name."""
    with path.open("rb") as file:
        return save_file("logs", "table.parquet", ScratchFile(file))


def update_log(log: Log, field_names: Sequence[str]) -> None:
    """Save only `field_names`, so that a concurrent change to another field survives."""
    try:
        with transaction.atomic():
            values = {name: getattr(log, name) for name in field_names}
            Log.objects.filter(pk=log.pk).update(**values)
    except IntegrityError:
        Log.validate_new_name(log.name)  # taken since the form was validated
        raise


@transaction.atomic
def update_intents(
    project: Project,
    *,
    meanings: Mapping[int, str],
    removed_ids: Sequence[int] = (),
    new_name: str = "",
    new_meaning: str = "",
) -> None:
    """Set `meanings` by intent id, remove intents, and add one. Adding never replaces a meaning."""
    changed = [Intent(pk=pk, meaning=meaning) for pk, meaning in meanings.items()]
    project.intents.bulk_update(changed, ["meaning"])
    project.intents.filter(pk__in=removed_ids).delete()
    if not new_name:
        return
    intent = project.intents.get_or_create(name=new_name)[0]
    if new_meaning and intent.meaning not in ("", new_meaning):
        message = _("The intent “%(name)s” exists and means “%(meaning)s”. Edit it in the list.")
        raise InputError(message % {"name": new_name, "meaning": intent.meaning})
    if new_meaning:
        project.intents.filter(pk=intent.pk).update(meaning=new_meaning)


def _note_duplicate(log: Log, project: Project | str) -> None:
    """Only logs of the same project are named: its members may not see the others."""
    if duplicate := Log.objects.filter(checksum=log.checksum, project__name=str(project)).first():
        message = gettext_noop("The same file was imported before, as “%(name)s”.")
        log.notes.append(Note(message, name=duplicate.name).to_json())
