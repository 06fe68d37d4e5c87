"""Opens a log's files, and infers the mapping with which they are read."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from annotation.logs.errors import format_names
from annotation.logs.mapping import (
    inference,
    names,
    rewriters,
    roles,
    splitting,
    structure,
    validation,
)
from annotation.logs.mapping.conversations import TURN_KEY
from annotation.logs.mapping.grouping import group_records
from annotation.logs.mapping.joined_files import find_joined_query, infer_join_key
from annotation.logs.mapping.model_selection import is_export
from annotation.logs.mapping.profile import get_profile
from annotation.logs.mapping.spans import apply_span_defaults
from annotation.logs.mapping.spec import ALL_TURNS, LAST_TURN, Mapping
from annotation.logs.mapping.splitting import InputTable
from annotation.logs.mapping.trees import flatten_trees
from annotation.logs.notes import Note
from annotation.logs.readers import nested, scan
from annotation.logs.readers.headers import normalize_name
from annotation.logs.readers.source import Source
from annotation.logs.readers.tables import open_source
from annotation.logs.readers.unpacking import check_column_count
from annotation.logs.readers.workbooks import check_sheet_exists, check_sheet_is_unique
from evalsite.core.errors import InputError


@dataclass
class Files:
    """A log's main file, and by model name the files of outputs that are joined to it."""

    main: Source
    joined: dict[str, Source]
    # Set by `infer`. The key None is the main file.
    mapping: Mapping = field(default_factory=Mapping)
    tables: dict[str | None, InputTable] = field(default_factory=dict)
    metadata_paths: dict[str | None, dict[str, str]] = field(default_factory=dict)
    optional_paths: set[str] = field(default_factory=set)  # inferred scores and counts

    def __post_init__(self) -> None:
        # Layouts describe the files as they are, before `infer` rewrites them.
        self._record_paths = nested.find_record_paths(self.main, structure.score_records)
        self.joined_layouts = {name: hash_layout(s.columns) for name, s in self.joined.items()}
        columns = self.main.columns
        if self._record_paths:
            columns = nested.get_record_columns(self.main, self._record_paths[0])
        self.layout = self.get_layout(columns)

    def get_layout(self, columns: Iterable[str]) -> str:
        """Return a digest that is equal for any files with these columns, whatever their names."""
        return hash_layout(columns, self.joined_layouts.values())

    @property
    def joined_sheets(self) -> list[str]:
        return [name for source in self.joined.values() for name in source.sheet_columns]

    @cached_property
    def _joined_tables(self) -> dict[str, InputTable]:
        return {name: table for name, table in self.tables.items() if name is not None}

    def infer(self, given: Mapping, *, scan_files: bool = True) -> Mapping:
        """Return `given`, completed and validated. This rewrites the sources, so call it once."""
        mapping = self.mapping = deepcopy(given)
        validation.validate_options(mapping)
        if not mapping.sheet:
            for name, source in [(None, self.main), *self.joined.items()]:
                with name_file_in_errors(name):
                    check_sheet_is_unique(source)
        self._prepare_tables(mapping, scan_files)
        main, joined = self.tables[None], self._joined_tables
        inference.infer_mapping(mapping, main, joined)
        mapping.joined = self.joined_layouts
        if joined and not mapping.join_on:
            mapping.join_on = infer_join_key(mapping, main, joined)
        validation.validate_model_names(given, mapping)
        validation.validate_mapping(mapping, main, joined)
        self.optional_paths = {*mapping.scores.values(), mapping.count or ""}
        self.optional_paths -= {*given.scores.values(), given.count or ""}
        self.assign_metadata(mapping)
        if not mapping.models and not given.exact:
            self._note_absent_model(mapping)
        return mapping

    def _prepare_tables(self, mapping: Mapping, scan_files: bool) -> None:
        # A joined file's own settings are the paths of its model.
        own_mappings = {name: Mapping(turns=LAST_TURN) for name in self.joined}
        per_turn_models = set()
        for name, source in self.joined.items():
            output = mapping.get_output(name)
            if output.is_set:
                own_mappings[name].set_output(name, output)
            if splitting.has_turn_answers(source) and not _has_outputs(source, own_mappings[name]):
                per_turn_models.add(name)
                continue
            score = partial(structure.score_records, needs_query=False)
            record_paths = (
                nested.find_record_paths(source, score) if len(source.sample) == 1 else []
            )
            with name_file_in_errors(name):
                _prepare_source(source, own_mappings[name], record_paths, scan_files)
        _prepare_source(self.main, mapping, self._record_paths, scan_files)

        has_final_answers = len(per_turn_models) < len(self.joined)
        self.tables[None] = splitting.split_conversations(
            self.main, mapping, has_joined_answers=has_final_answers
        )
        has_all_turns = mapping.turns == ALL_TURNS
        if has_all_turns and has_final_answers:
            message = _("A joined file answers only the last turn, so --turns cannot be “all”.")
            raise InputError(message)
        for name, source in self.joined.items():
            with name_file_in_errors(name):
                self.tables[name] = (
                    splitting.split_turn_answers(source, is_last_only=not has_all_turns)
                    if name in per_turn_models
                    else splitting.split_conversations(source, own_mappings[name])
                )
        mapping.own_history = has_all_turns and any(
            t.has_own_histories for t in self.tables.values()
        )

    def assign_metadata(self, mapping: Mapping) -> None:
        """Set `mapping.metadata` to the fields that have no role and are not dropped."""
        mapping.metadata = {}
        for model, table in self.tables.items():
            used = [*mapping.drop, *table.reply_columns, *self._get_used_paths(mapping, model)]
            metadata = roles.find_metadata(table.profile, used, scan.get_object_keys(table.source))
            prefix = "" if model is None else f"{model}."
            self.metadata_paths[model] = {prefix + name: path for name, path in metadata.items()}
            mapping.metadata |= self.metadata_paths[model]

    def _get_used_paths(self, mapping: Mapping, model: str | None) -> list[str]:
        main, table = self.tables[None], self.tables[model]
        if model is not None:
            return [
                *inference.get_consumed_paths(mapping.get_output(model)),
                find_joined_query(table, main, mapping),
                table.profile.resolve_path(mapping.join_on),
                *(path for path in mapping.get_row_paths() if path in table.profile.columns),
            ]
        used = [*mapping.get_row_paths(), *inference.get_output_paths(mapping, self._joined_tables)]
        if is_export(main.profile.column_names):
            used.append("row")
        if (
            all(turn == {"number": 1} for turn in main.profile.get_values(TURN_KEY))
            and mapping.messages
        ):
            used.append(TURN_KEY)  # every conversation has one turn
        return used

    def _note_absent_model(self, mapping: Mapping) -> None:
        texts = roles.get_text_columns(self.tables[None].profile)
        if candidates := [path for path in texts if path in mapping.metadata.values()]:
            message = gettext_noop(
                "No column was read as a model's output. If one of these is, name it with "
                "--model NAME=COL, or under Models in the preview: %(columns)s."
            )
            self.main.notes["no_model"] = Note(message, columns=format_names(candidates))


def hash_layout(columns: Iterable[str], joined_layouts: Iterable[str] = ()) -> str:
    layout = [sorted(map(normalize_name, columns)), sorted(joined_layouts)]
    return hashlib.sha256(ascii(layout).encode()).hexdigest()


@contextmanager
def open_files(path: Path | str, joins: dict[str, Path], given: Mapping) -> Iterator[Files]:
    given_paths = [*given.get_row_paths(), *given.models.values(), given.join_on]
    columns = {*names.KNOWN, *given_paths} - {""}
    with ExitStack() as stack:
        main = stack.enter_context(
            open_source(path, expected_columns=columns, encoding=given.encoding, sheet=given.sheet)
        )
        joined = {}
        for name, joined_path in joins.items():
            with name_file_in_errors(name):
                joined[name] = stack.enter_context(
                    open_source(joined_path, expected_columns=columns, sheet=given.sheet)
                )
        check_sheet_exists([main, *joined.values()], given.sheet)
        yield Files(main, joined)


@contextmanager
def name_file_in_errors(model: str | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if model is None:
            raise
        message = _("The file of %(model)s: %(error)s")
        raise InputError(message % {"model": model, "error": error}) from error


def _has_outputs(source: Source, given: Mapping) -> bool:
    """Return True if the file, as it is, has a field that `given` names as an output."""
    given_paths = (path for name in given.models for path in given.get_output(name).paths)
    return any(map(get_profile(source).has_column, given_paths))


def _prepare_source(
    source: Source, mapping: Mapping, record_paths: list[str], scan_file: bool
) -> None:
    """Rewrite `source` so that each record is one query or one conversation.

    A path in `mapping` that the file has as it is prevents the rewrites that would remove it.
    """

    def is_addressed() -> bool:
        profile = get_profile(source)
        has_query = profile.has_column(mapping.query) and "[]" not in (mapping.query or "")
        return has_query or (not mapping.query and _has_outputs(source, mapping))

    if mapping.records is None:
        is_flat = is_addressed() or get_profile(source).has_column(mapping.messages)
        mapping.records = "" if is_flat else nested.choose_record_path(record_paths)
    if mapping.records:
        nested.expand_records(source, mapping.records)
    if scan_file:
        scan.extend_sample(source)
    check_column_count(len(source.columns))
    if is_export(source.columns):
        if source.format == "CSV":
            rewriters.unescape_formulas(source)
        return
    rewriters.decode_json_strings(source)
    if mapping.messages or not is_addressed():
        rewriters.nest_indexed_columns(source)
        rewriters.zip_turn_lists(source)
        flatten_trees(source)
    apply_span_defaults(source, mapping)
    if not get_profile(source).has_column(mapping.messages):
        read = source.read
        group_records(source, mapping)
        if scan_file and source.read is not read:
            scan.extend_sample(source)
