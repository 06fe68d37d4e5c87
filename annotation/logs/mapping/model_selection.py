"""Chooses a log's models among the outputs that a file's names and values suggest."""

from dataclasses import replace

from django.utils.translation import gettext_noop

from annotation.logs import paths
from annotation.logs.errors import format_names
from annotation.logs.mapping import names, roles
from annotation.logs.mapping.output_values import read_output
from annotation.logs.mapping.outputs import DEFAULT_MODEL, Outputs
from annotation.logs.mapping.profile import Profile, get_field_name
from annotation.logs.mapping.spec import Mapping, OutputPaths
from annotation.logs.mapping.splitting import InputTable
from annotation.logs.notes import Note
from annotation.outputs.types import OutputType, Reply

LOGGED_MODEL = "logged"  # the replies inside a conversation that other models answer too
MIN_AGREEMENT = 0.15


def is_export(columns: list[str]) -> bool:
    """Return True for the columns that `export log` writes."""
    return columns[:1] == ["row"] and "query" in columns[1:3]


def choose_models(
    mapping: Mapping, main: InputTable, outputs: Outputs, used: set[str], has_joins: bool
) -> dict[str, OutputPaths]:
    profile = main.profile
    if is_export(profile.column_names):
        return _get_exported_models(profile, outputs, used)
    if any(output.platform for output in outputs.models.values()):
        return outputs.models
    models = outputs.models if main.has_other_answers else {}
    reply_columns = [column for column in main.reply_columns if profile.has_path(column)]
    if len(main.reply_columns) > 1:
        return {column: OutputPaths(column) for column in reply_columns} | models
    if reply_columns:
        texts = profile.get_texts(reply_columns[0])
        if any(texts and texts == profile.get_texts(output.path) for output in models.values()):
            return models
        logged_texts = _get_reply_texts(profile, reply_columns[0])
        models = {  # a copy of the final answer, without the tool calls, stays metadata
            name: output
            for name, output in models.items()
            if _get_reply_texts(profile, output.path) != logged_texts
        }
        return {LOGGED_MODEL if models else DEFAULT_MODEL: OutputPaths(reply_columns[0])} | models
    if models or has_joins:
        return models
    if names.RETRIEVED.search(outputs.passages) and profile.holds(outputs.passages, list):
        return {DEFAULT_MODEL: OutputPaths(outputs.passages)}
    result_lists = {
        paths.format_name(path): OutputPaths(path)
        for path in profile.columns
        if path not in (*used, outputs.passages) and profile.holds_documents(path)
    }
    if result_lists:
        return result_lists
    return _find_models_by_suffix(mapping, profile, used) or _find_models_by_agreement(
        mapping, main, used
    )


def _get_reply_texts(profile: Profile, path: str) -> list[str | None]:
    replies = (read_output(cells, OutputPaths(path), OutputType.REPLY) for cells in profile.sample)
    return [reply.text.strip() if isinstance(reply, Reply) else None for reply in replies]


def _find_models_by_suffix(
    mapping: Mapping, profile: Profile, used: set[str]
) -> dict[str, OutputPaths]:
    """Columns such as `gold_sql`, `base_sql` and `tuned_sql` are a reference and two models."""
    groups: dict[str, dict[str, str]] = {}
    for path in roles.get_text_columns(profile):
        prefix, _separator, suffix = get_field_name(path).rpartition("_")
        if prefix and path not in used and profile.is_free_text(path):
            groups.setdefault(suffix, {})[prefix] = path
    for group in (group for group in groups.values() if len(group) > 1):
        gold = next(filter(names.REFERENCE_PREFIX.fullmatch, group), "")
        if gold or all(map(names.MODEL_AFFIX.fullmatch, group)):
            mapping.reference = mapping.reference or group.get(gold, "")
            order = sorted(
                group.keys() - {gold},
                key=lambda name: (not names.BASELINE.search(name), [*group].index(name)),
            )
            return {name: OutputPaths(group[name]) for name in order}
    return {}


def get_export_columns(profile: Profile, used: set[str]) -> list[str]:
    return [
        path
        for path in profile.columns[1:]
        if path not in used and not f"{paths.format_name(path)}.".startswith(roles.METADATA_PREFIX)
    ]


def _get_exported_models(
    profile: Profile, outputs: Outputs, used: set[str]
) -> dict[str, OutputPaths]:
    columns = {paths.format_name(path): path for path in get_export_columns(profile, used)}
    models: dict[str, OutputPaths] = {}
    for name, path in columns.items():
        model, _separator, part = name.rpartition("_")
        if model in models and part in ("confidence", "ranking"):
            models[model] = replace(models[model], **{part: path})
        elif not profile.is_number(path) or name in outputs.models:
            models[name] = OutputPaths(path)
    return models


def _find_models_by_agreement(
    mapping: Mapping, main: InputTable, used: set[str]
) -> dict[str, OutputPaths]:
    """A column of any name is an output if it often, but not always, has the right answer."""
    profile, gold = main.profile, mapping.reference or mapping.expected
    if not gold or len(set(profile.get_texts(gold))) < 5:
        return {}

    def get_texts(path: str) -> list[str]:
        return [paths.get_text(cells, path).strip().casefold() for cells in profile.sample]

    gold_texts = get_texts(gold)

    def matches_reference(path: str, *, as_substring: bool) -> bool:
        pairs = [(a, b) for a, b in zip(get_texts(path), gold_texts, strict=True) if a and b]
        count = sum(a == b or (as_substring and b in a and len(a) < 300) for a, b in pairs)
        return MIN_AGREEMENT * len(gold_texts) <= count < 0.95 * len(pairs)

    candidates = [path for path in roles.get_text_columns(profile) if path not in used]
    is_comparison = sum(matches_reference(path, as_substring=False) for path in candidates) > 1
    matches = [path for path in candidates if matches_reference(path, as_substring=is_comparison)]
    if matches:
        message = gettext_noop(
            "These columns often match “%(gold)s”, so they were read as models: %(columns)s."
        )
        main.source.notes["agreement"] = Note(message, gold=gold, columns=format_names(matches))
    return {paths.format_name(path): OutputPaths(path) for path in matches}
