"""What an upload would become with given options."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from django.core.cache import caches
from django.utils.translation import get_language

from annotation.logs import limits, uploads
from annotation.logs.browsing import RowTable, get_row_table
from annotation.logs.errors import AmbiguityError, MappingChoice
from annotation.logs.imports import Import, open_import
from annotation.logs.inspection import inspect_table
from annotation.logs.mapping import names
from annotation.logs.mapping.files import Files
from annotation.logs.mapping.platforms import PLATFORMS
from annotation.logs.mapping.spec import POSITION
from annotation.logs.models import Log, Upload
from annotation.logs.readers.tables import open_source
from annotation.logs.readers.unpacking import EncodingError
from annotation.logs.storage import open_local_path
from annotation.outputs.json_text import encode_text
from evalsite.core.errors import InputError
from evalsite.pages.imports.services import ImportOptions, is_small

SHOWN_ROW_COUNT = 6
MAX_SCANNED_BYTES = 200 * limits.MB  # a larger upload is searched for late columns on import
MAX_SUGGESTION_COUNT = 500


@dataclass
class Preview:
    options: ImportOptions  # as far as they are resolved
    is_inferred: bool = False
    chosen_types: dict[str, str] = field(default_factory=dict)  # the output types not inferred
    error: str = ""
    choices: Sequence[MappingChoice] = ()
    earlier_log: Log | None = None
    format: str = ""
    sheets: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)  # suggestions for a path
    header: list[str] = field(default_factory=list)
    raw_rows: list[list[str]] = field(default_factory=list)
    table: RowTable | None = None
    row_count: int | None = None  # known for a small upload
    notes: list[str] = field(default_factory=list)

    @property
    def platforms(self) -> list[str]:
        keys = self.options.mapping.platforms.values()
        return sorted({PLATFORMS[key].title for key in keys if key in PLATFORMS})


def get_preview(upload: Upload, options: ImportOptions) -> Preview:
    """The caller checks that the user may read `options.project`'s remembered settings."""
    key = _get_cache_key(upload, options)
    preview: Preview | None = caches["previews"].get(key)
    if preview is None:
        preview = _build_preview(upload, replace(options, name="", kind=""))
        if preview.table or preview.choices:  # another error may be transient
            caches["previews"].set(key, preview)
    return preview


def _get_cache_key(upload: Upload, options: ImportOptions) -> str:
    """The project's logs are in the key, since any of them may be `Preview.earlier_log`."""
    logs = Log.objects.filter(project__name=options.project).values_list("pk", "name", "kind")
    inputs = upload.file.name, options.project, options.mapping, options.joins, get_language()
    return hashlib.sha256(ascii([*inputs, *logs]).encode()).hexdigest()


def _build_preview(upload: Upload, options: ImportOptions) -> Preview:
    preview = Preview(
        options, is_inferred=options.mapping.exact, chosen_types=options.mapping.output_types
    )
    try:
        with (
            uploads.open_upload_paths(upload, options.joins) as (path, joins),
            open_import(path, joins, options.mapping, options.project, keep_names=False) as opened,
        ):
            _run_import(preview, upload, opened)
    except InputError as error:
        preview.error = str(error)
        preview.choices = error.choices if isinstance(error, AmbiguityError) else ()
    return preview


def check_readable(upload: Upload) -> None:
    """Raise `InputError` if no option of the preview could make the file a table."""
    try:
        with (
            open_local_path(upload.file.name or "") as path,
            open_source(path, expected_columns=names.KNOWN),
        ):
            pass
    except EncodingError:
        pass


def _run_import(preview: Preview, upload: Upload, opened: Import) -> None:
    files, is_complete = opened.files, is_small(upload)
    joins = dict(zip(files.joined, preview.options.joins.values(), strict=True))
    preview.earlier_log, preview.chosen_types = opened.earlier_log, opened.given.output_types
    preview.format = files.main.description
    preview.sheets = [*dict.fromkeys([*files.main.sheet_columns, *files.joined_sheets])]
    preview.header = files.main.columns[:30]
    preview.raw_rows = [
        [encode_text(cells.get(name))[:300] for name in preview.header]
        for _line, cells in files.main.sample[:3]
    ]
    try:
        files.infer(opened.given, scan_files=uploads.estimate_size(upload) < MAX_SCANNED_BYTES)
    finally:  # after an error, the form shows what was inferred until then
        preview.options = replace(preview.options, mapping=files.mapping, joins=joins)
        preview.is_inferred |= len(files.tables) > len(files.joined)
        fields = (path for table in files.tables.values() for path in table.profile.fields)
        preview.fields = [*dict.fromkeys(fields)][:MAX_SUGGESTION_COUNT]
    if not is_complete:
        _truncate_files(files)
    log = opened.build_log(files.mapping)
    inspect_table(log)
    preview.table = get_row_table(log, range(1, min(log.row_count, SHOWN_ROW_COUNT) + 1))
    if is_complete:
        preview.row_count, preview.notes = log.row_count, log.get_notes()


def _truncate_files(files: Files) -> None:
    """A joined file that is matched by key stays whole, since its rows may be in any order."""
    sources = [files.main, *(files.joined.values() if files.mapping.join_on == POSITION else ())]
    for source in sources:
        source.truncate(min(len(other.sample) for other in sources))
