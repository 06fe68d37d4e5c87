"""Infers the output, the query and the join key of a file that holds one model's outputs."""

from dataclasses import replace

from annotation.logs.mapping import names, roles
from annotation.logs.mapping.outputs import find_outputs
from annotation.logs.mapping.platforms import PLATFORMS
from annotation.logs.mapping.profile import get_field_name
from annotation.logs.mapping.spec import POSITION, QUERY, Mapping, OutputPaths
from annotation.logs.mapping.splitting import InputTable


def find_joined_output(
    name: str, table: InputTable, main: InputTable, mapping: Mapping
) -> OutputPaths:
    profile = table.profile
    if table.reply_columns and not table.has_other_answers:
        return OutputPaths(table.reply_columns[0])
    query = find_joined_query(table, main, mapping)
    used = {query}
    roles.infer_row_roles(Mapping(query=query), profile, used)
    outputs = find_outputs(profile, used)
    if outputs.models:
        output = outputs.models.get(name) or next(iter(outputs.models.values()))
        return replace(output, passages=output.passages or outputs.passages)
    # The file exists to hold outputs, so its one column of free text or documents has them.
    candidates = [path for path in roles.get_text_columns(profile) if path not in used]
    candidates = [*filter(profile.is_free_text, candidates)] or candidates
    candidates = [
        path for path in candidates if not names.ATTRIBUTE.fullmatch(get_field_name(path))
    ]
    return OutputPaths(candidates[0] if len(candidates) == 1 else outputs.passages)


def find_joined_query(table: InputTable, main: InputTable, mapping: Mapping) -> str:
    """Return the path of the query in a file of outputs, or "" if it has none."""
    profile = table.profile
    same_path = profile.resolve_path(mapping.query or "")
    path = same_path if same_path in profile.fields else roles.find_query(profile)
    if not path and (platform := profile.find_platform(".")):
        return PLATFORMS[platform].query
    if path and get_field_name(path) not in names.QUERY:  # `text` may be the output
        queries = set(main.profile.get_texts(mapping.query or ""))
        if queries.isdisjoint(profile.get_texts(path)) and not find_outputs(profile, {path}).models:
            return ""
    return path


def infer_join_key(mapping: Mapping, main: InputTable, joined: dict[str, InputTable]) -> str:
    """Return an id that every file has, else the query, else the position."""
    profiles = [table.profile for table in joined.values()]
    for path in main.profile.columns:
        is_shared = all(profile.resolve_path(path) in profile.columns for profile in profiles)
        if (
            names.IDENTIFIER.fullmatch(get_field_name(path))
            and is_shared
            and main.profile.is_unique(path)
        ):
            return path
    has_queries = all(find_joined_query(table, main, mapping) for table in joined.values())
    return QUERY if has_queries else POSITION
