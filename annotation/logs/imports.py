"""Imports a file as a log, with the given settings or with those that its project remembers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from annotation.logs import services
from annotation.logs.mapping.files import Files, open_files
from annotation.logs.mapping.spec import Mapping
from annotation.logs.models import Log
from annotation.logs.notes import Note
from annotation.logs.scratch import remove_stale_scratch_directories
from annotation.logs.transform.expected_intents import inspect_expected_intents
from annotation.logs.transform.pipeline import transform_files
from annotation.logs.transform.plausibility import inspect_values
from evalsite.accounts.models import User
from evalsite.core.errors import InputError
from evalsite.core.progress import Progress, ignore_progress
from evalsite.projects.models import DEFAULT_PROJECT_NAME, Project


@dataclass
class Import:
    """Open files, and the settings from which their mapping is inferred."""

    files: Files
    given: Mapping
    earlier_log: Log | None = None  # the source of `given`, if it is remembered

    def build_log(
        self, mapping: Mapping, progress: Progress = ignore_progress, **fields: Any
    ) -> Log:
        """Transform the files. The unsaved log is readable while they are open."""
        table, notes = transform_files(self.files, mapping, progress)
        notes += inspect_expected_intents(table, mapping)
        notes += inspect_values(table, self.files, mapping)
        if self.earlier_log:
            message = gettext_noop("Read with the same settings as the log “%(name)s”.")
            notes.insert(0, Note(message, name=self.earlier_log.name))
        fields |= {"layout": self.files.layout, "format": self.files.main.description}
        return services.build_log(table, mapping, notes, **fields)


def import_log(
    path: Path | str,
    *,
    name: str,
    project: Project | str | None = None,
    kind: str = Log.Kind.TRAFFIC,
    joins: dict[str, Path] | None = None,
    user: User | None = None,
    progress: Progress = ignore_progress,
    on_create: Callable[[Log], object] = lambda log: None,
    **options: Any,
) -> Log:
    """Store a file as a log. `joins` are files of outputs, by model name.

    `options` are the fields of `Mapping`; what they leave open is inferred. `on_create` runs in
    the transaction that saves the log.
    """
    services.validate_names(name, project or DEFAULT_PROJECT_NAME, user)
    if kind not in Log.Kind.values:
        raise InputError(_("The kind of a log is one of: %s.") % ", ".join(Log.Kind.values))
    remove_stale_scratch_directories()
    progress(0, _("Checking the file"))
    with open_import(Path(path), joins or {}, Mapping(**options), str(project or "")) as opened:
        mapping = opened.files.infer(opened.given)
        log = opened.build_log(mapping, progress, name=name, kind=kind, created_by=user)
        progress(0.9, _("Storing the log"))
        return services.save_log(
            log, project or DEFAULT_PROJECT_NAME, original=Path(path), on_create=on_create
        )


@contextmanager
def open_import(
    path: Path, joins: dict[str, Path], given: Mapping, project: str, *, keep_names: bool = True
) -> Iterator[Import]:
    """If `given` names no column, use the settings of the project's last log with this layout.

    With `keep_names`, joined models keep the names in `joins`; without, they take the remembered
    names. `Files.joined` has the order of `joins` either way.
    """
    with open_files(path, joins, given) as files:
        is_open = given == Mapping(encoding=given.encoding, sheet=given.sheet)
        log = _find_earlier_log(files, project) if project and is_open else None
        if log is None:
            yield Import(files, given)
            return
        mapping = Mapping.from_json(log.mapping)
        sheet = given.sheet or _find_sheet(files, log.layout, mapping.sheet)
        mapping = replace(mapping, encoding=given.encoding, sheet=sheet, exact=True)
        new_names = _match_joined_files(mapping.joined, files.joined_layouts)
        if keep_names:
            mapping.rename_models(new_names)
        else:
            old_names = {new: old for old, new in new_names.items()}
            joins = {old_names[name]: joined_path for name, joined_path in joins.items()}
        is_sheet_open = sheet in ("", next(iter(files.main.sheet_columns), ""))
        if [*joins] == [*files.joined] and is_sheet_open and sheet not in files.joined_sheets:
            yield Import(files, mapping, log)
            return
    with open_files(path, joins, mapping) as files:
        yield Import(files, mapping, log)


def _find_earlier_log(files: Files, project: str) -> Log | None:
    sheet_layouts = map(files.get_layout, files.main.sheet_columns.values())
    logs = Log.objects.filter(project__name=project, layout__in={files.layout, *sheet_layouts})
    return logs.defer("summary").first()


def _find_sheet(files: Files, layout: str, remembered_sheet: str) -> str:
    """Return the remembered sheet if it still has `layout`, or else the only sheet that has."""
    sheet_columns = files.main.sheet_columns
    names = [name for name in sheet_columns if files.get_layout(sheet_columns[name]) == layout]
    if remembered_sheet in (names if sheet_columns else files.joined_sheets):
        return remembered_sheet
    return names[0] if len(names) == 1 and layout != files.layout else ""


def _match_joined_files(old_layouts: dict[str, str], new_layouts: dict[str, str]) -> dict[str, str]:
    """Return the new name for each old one: equal columns, then the most similar name."""
    pairs = [(a, b) for a in old_layouts for b in new_layouts if old_layouts[a] == new_layouts[b]]

    def get_similarity(pair: tuple[str, str]) -> float:
        ratio = SequenceMatcher(None, *pair).ratio()
        return (pair[0] in pair[1]) + ratio * (ratio > 0.5)

    new_names: dict[str, str] = {}
    for old, new in sorted(pairs, key=get_similarity, reverse=True):
        if old not in new_names and new not in new_names.values():
            new_names[old] = new
    return new_names
