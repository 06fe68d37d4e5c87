"""Completes a mapping from the names and the values of a file's fields."""

from dataclasses import replace

from django.utils.translation import gettext_noop

from annotation.logs import paths
from annotation.logs.mapping import names, roles
from annotation.logs.mapping.conversations import QUERY_KEY
from annotation.logs.mapping.joined_files import find_joined_output
from annotation.logs.mapping.message_formats import RESPONSE_KEYS
from annotation.logs.mapping.messages import read_events
from annotation.logs.mapping.model_selection import choose_models, get_export_columns, is_export
from annotation.logs.mapping.output_types import adapt_output, infer_output_type
from annotation.logs.mapping.outputs import Outputs, find_outputs
from annotation.logs.mapping.platforms import PLATFORMS
from annotation.logs.mapping.profile import Profile, get_field_name
from annotation.logs.mapping.spec import MODEL_FIELDS, ROW_FIELDS, Mapping, OutputPaths
from annotation.logs.mapping.splitting import InputTable
from annotation.logs.notes import Note
from annotation.outputs.json_text import encode_text
from annotation.outputs.types import OutputType

MIN_PASSAGE_LENGTH = 300  # mean characters


def infer_mapping(mapping: Mapping, main: InputTable, joined: dict[str, InputTable]) -> None:
    """Resolve all that `mapping` leaves open, except metadata and the join key."""
    profile = main.profile
    _resolve_spellings(mapping, main, joined)
    open_roles = {role for role in ROW_FIELDS if getattr(mapping, role) is None}
    own_models = [name for name in mapping.models if name not in joined]
    used = {*mapping.get_row_paths(), *mapping.drop, *main.reply_columns}
    used |= {path for name in own_models for path in mapping.get_output(name).paths}
    if mapping.query is None:
        mapping.query = QUERY_KEY if mapping.messages else roles.find_query(profile)
    used.add(mapping.query)
    roles.infer_row_roles(mapping, profile, used, is_query_open="query" in open_roles)

    given_paths = {path for name in own_models for path in mapping.get_output(name).paths}
    joined_outputs = {
        name: find_joined_output(name, table, main, mapping) for name, table in joined.items()
    }
    has_other_models = (
        any(
            not names.GOLD_ANSWER.fullmatch(get_field_name(output.path))
            for output in joined_outputs.values()
        )
        or not main.has_other_answers
    )
    outputs = find_outputs(
        profile,
        (used - given_paths) | {*mapping.get_filter_paths()},
        has_other_models=has_other_models,
    )
    for role, path in outputs.gold.items():
        if role in open_roles and not getattr(mapping, role) and path not in used:
            setattr(mapping, role, path)
            used.add(path)
    if not mapping.exact:
        if not own_models:
            named_models, mapping.models = mapping.models, {}
            for name, output in choose_models(mapping, main, outputs, used, bool(joined)).items():
                if name not in joined:
                    _fill_output(mapping, name, output)
            mapping.models |= named_models
        _add_parts(mapping, outputs, [name for name in mapping.models if name not in joined])
    for name, output in joined_outputs.items():
        if not mapping.get_output(name).is_set:
            _fill_output(mapping, name, output)
        elif not mapping.exact:
            _add_parts(mapping, Outputs({name: output}), [name])
    _infer_output_types(mapping, main, joined)
    if not is_export(profile.column_names):
        _reassign_gold_roles(mapping, profile, open_roles)
        if "context" in open_roles and not (mapping.exact or joined):
            _reassign_retrieved_context(mapping, main)
    _take_roles_from_responses(mapping, profile, open_roles, joined)
    if not (mapping.exact or mapping.scores):
        used = {*mapping.get_row_paths(), *mapping.drop, *get_output_paths(mapping, joined)}
        mapping.scores = roles.find_scores(profile, used)
        if is_export(profile.column_names):
            numbers = (p for p in get_export_columns(profile, used) if profile.is_number(p))
            mapping.scores = {paths.format_name(path): path for path in numbers}


def get_output_paths(mapping: Mapping, excluded_models: dict[str, InputTable]) -> list[str]:
    """Return the paths that the main file's models read."""
    models = (name for name in mapping.models if name not in excluded_models)
    return [path for name in models for path in get_consumed_paths(mapping.get_output(name))]


def get_consumed_paths(output: OutputPaths) -> list[str]:
    """An error column is read only if the output is empty, so it stays metadata too."""
    consumed = [path for path in output.paths if path not in (".", output.error)]
    if output.path != ".":
        return consumed
    if (platform := PLATFORMS.get(output.platform)) and platform.intent:
        parts = ("marker", "query", "intent", "ranking", "slots", "reply", "response_selector")
        return [*consumed, *filter(None, (getattr(platform, part) for part in parts))]
    return [*consumed, *RESPONSE_KEYS]


def _resolve_spellings(mapping: Mapping, main: InputTable, joined: dict[str, InputTable]) -> None:
    resolve = main.profile.resolve_path
    for role in ROW_FIELDS:
        if path := getattr(mapping, role):
            setattr(mapping, role, resolve(path))
    mapping.scores = {name: resolve(path) for name, path in mapping.scores.items()}
    mapping.drop = [*map(resolve, mapping.drop)]
    for index, text in enumerate(mapping.skip):
        if condition := paths.parse_condition(text):
            operator = "=" if condition.is_equality else "!="
            mapping.skip[index] = f"{resolve(condition.path)}{operator}{condition.value}"
    for name in (*mapping.rankings, *mapping.replies, *mapping.platforms):
        mapping.models.setdefault(name, "")
    for field in (field for part, field in MODEL_FIELDS.items() if part != "platform"):
        model_paths = getattr(mapping, field)
        for name, path in model_paths.items():
            model_paths[name] = path and joined.get(name, main).profile.resolve_path(path)


def _fill_output(mapping: Mapping, name: str, inferred: OutputPaths) -> None:
    given = {part: path for part, path in vars(mapping.get_output(name)).items() if path}
    mapping.set_output(name, replace(inferred, **given))


def _add_parts(mapping: Mapping, outputs: Outputs, models: list[str]) -> None:
    """Give each of `models` the confidence, passages and error that are named after its column."""
    by_path = {output.path: output for output in outputs.models.values()}
    for name in models:
        output = mapping.get_output(name)
        inferred = by_path.get(output.path, OutputPaths())
        passages = inferred.passages or outputs.passages
        parts = OutputPaths(confidence=inferred.confidence, error=inferred.error)
        _fill_output(
            mapping, name, replace(parts, passages="" if passages == output.path else passages)
        )


def _infer_output_types(mapping: Mapping, main: InputTable, joined: dict[str, InputTable]) -> None:
    types: dict[str, str | None] = {}
    for name in mapping.models:
        table, output = joined.get(name, main), mapping.get_output(name)
        is_turn = output.path in table.reply_columns
        types[name] = (
            mapping.output_types.get(name)
            or mapping.output_type
            or (OutputType.REPLY if is_turn else infer_output_type(table.profile, output))
        )
    has_reference = mapping.reference and not mapping.expected and mapping.threshold is None
    default = OutputType.REPLY if has_reference else OutputType.PARSE
    for name, output_type in types.items():
        profile, output = joined.get(name, main).profile, mapping.get_output(name)
        if not output_type and not profile.get_values(output.path):  # like the other models
            output_type = next(filter(None, types.values()), None)
        mapping.output_types[name] = output_type = str(output_type or default)
        output = adapt_output(
            profile, output, output_type, has_threshold=mapping.threshold is not None
        )
        if output_type != OutputType.REPLY:
            output = replace(output, passages="")
        mapping.set_output(name, output)


def _reassign_gold_roles(mapping: Mapping, profile: Profile, open_roles: set[str]) -> None:
    """The right answer is a parse for models that parse, and a reference for other models."""
    types = {mapping.output_types[name] for name in mapping.models}
    expected = mapping.expected if "expected" in open_roles else ""
    if expected and OutputType.PARSE not in types:
        name = get_field_name(expected)
        if types or (profile.is_free_text(expected) and "intent" not in name):
            is_label = names.LABEL.search(name) and not profile.is_prose(expected)
            if not is_label and "reference" in open_roles and not mapping.reference:
                mapping.reference = expected
            if not (is_label and profile.is_text(expected) and name not in ("label", "labels")):
                mapping.expected = ""
    reference = mapping.reference if "reference" in open_roles else ""
    if reference and len(children := profile.get_children(reference)) == 1:
        mapping.reference = children[0]
    elif reference and profile.holds(reference, list) and profile.holds(f"{reference}[0]", str):
        mapping.reference = f"{reference}[]"
    elif reference and profile.holds(reference, list):
        text_paths = (f"{reference}[].{key}" for key in ("text", "content"))
        mapping.reference = next(filter(profile.is_text, text_paths), reference)


def _reassign_retrieved_context(mapping: Mapping, main: InputTable) -> None:
    """In the results of a RAG system, `context` is the retrieved text and not earlier turns."""
    profile, context = main.profile, mapping.context or ""
    is_question = mapping.reference or get_field_name(mapping.query or "") == "question"
    has_replies = set(mapping.output_types.values()) == {OutputType.REPLY}
    if (
        get_field_name(context) != "context"
        or mapping.passages
        or not (is_question and has_replies)
    ):
        return
    values = profile.get_values(context)
    texts = [encode_text(value) for value in values]
    has_speakers = any(map(read_events, values)) or any(map(names.SPEAKER_LABEL.search, texts))
    if not has_speakers and sum(map(len, texts)) > MIN_PASSAGE_LENGTH * len(texts):
        mapping.passages, mapping.context = dict.fromkeys(mapping.models, context), ""
        message = gettext_noop(
            "“%(column)s” was read as retrieved passages. If it holds earlier turns, "
            "name it with --context, or as the context in the preview."
        )
        main.source.notes["passages"] = Note(message, column=context)


def _take_roles_from_responses(
    mapping: Mapping, profile: Profile, open_roles: set[str], joined: dict[str, InputTable]
) -> None:
    """A platform's response may repeat the query, and have the time."""
    for name in (name for name in mapping.models if name not in joined):
        output = mapping.get_output(name)
        platform = PLATFORMS.get(output.platform)
        defaults = {"query": platform.query, "time": platform.time} if platform else {}
        if not platform and output.path and profile.holds_responses(output.path):
            defaults = {"time": "created|created_at|body.created"}
        for role, default in defaults.items():
            path = paths.join_paths(output.path, default)
            if path and role in open_roles and not getattr(mapping, role):
                setattr(mapping, role, path if role == "query" or profile.get_values(path) else "")
