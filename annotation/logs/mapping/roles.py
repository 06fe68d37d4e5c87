"""Infers the fields that describe a row: its query, id, time, right answer, scores and metadata."""

import re
from collections.abc import Callable, Collection, Iterator

from annotation.logs import paths
from annotation.logs.mapping import names
from annotation.logs.mapping.outputs import parse_column_name
from annotation.logs.mapping.profile import Profile, get_field_name
from annotation.logs.mapping.spec import Mapping

TIME = re.compile(r"\d+[-/.年]\d+[-/.月]\d+|[A-Za-z]{3}.*\d{4}|^(?:\d{8,}|[45]\d{4})(?:\.\d+)?$")
TIMESTAMP = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?(?:[ T]\d|$)")
# "1.200" is included so that it gets a note: it is not read as a count.
COUNT = re.compile(r"\d[\d,]*(?:\.0)?|[1-9]\d{0,2}(?:[ .]\d{3})+")
UNNAMED_COLUMN = re.compile(r"\(\d+\)")
GOLD_ROLES = {
    "intent": "expected",
    "slots": "expected_slots",
    "reply": "reference",
    "output": "reference",
}
TOOL_QUERY_PATHS = ("prompt.raw", "input.args[0]")  # promptfoo; Langfuse's decorator
METADATA_PREFIX = "metadata."


def find_query(profile: Profile) -> str:
    depth = 1 if profile.find_platform(".") else 3
    for path in profile.find_by_name((*names.QUERY, *names.WEAK_QUERY), set(), depth=depth):
        name = get_field_name(path)
        if name == "query" and not profile.holds(path, dict):
            return path
        is_label = name in ("source", "src", "user") and not (
            profile.is_prose(path) or profile.get_share(path, lambda text: len(text) > 20) > 0.5
        )
        if profile.is_text(path) and not profile.is_identifier(path) and not is_label:
            return path
    if tool_path := next(filter(profile.is_text, TOOL_QUERY_PATHS), ""):
        return tool_path
    candidates = [
        path
        for path in get_text_columns(profile)
        if names.QUERY_WORD.fullmatch(name := get_field_name(path))
        and not names.ATTRIBUTE.fullmatch(name)
        and "system" not in name
        and not parse_column_name(name)[1]
    ]
    prose_candidates = [*filter(profile.is_free_text, candidates)] or candidates
    return prose_candidates[0] if len(prose_candidates) == 1 else ""


def get_text_columns(profile: Profile) -> list[str]:
    return [
        path
        for path in profile.columns
        if profile.is_text(path)
        and not profile.is_identifier(path)
        and profile.get_share(path, TIMESTAMP.match) < 1
        and not names.IDENTIFIER.fullmatch(get_field_name(path))
    ]


def infer_row_roles(
    mapping: Mapping, profile: Profile, used: set[str], *, is_query_open: bool = False
) -> None:
    """Set the roles that `mapping` leaves open, and add their paths to `used`."""

    def infer_role(role: str, candidates: Iterator[str], accept: Callable[[str], object]) -> None:
        if getattr(mapping, role) is None:
            setattr(mapping, role, next(filter(accept, candidates), ""))
            used.add(getattr(mapping, role))

    def find_candidates(role: str, *extra_names: str, depth: int = 1) -> Iterator[str]:
        return profile.find_by_name((*names.ROLES[role], *extra_names), used, depth=depth)

    query = mapping.query or ""
    is_instruction = get_field_name(query) == "instruction"
    infer_role(
        "id",
        find_candidates("id"),
        lambda path: get_field_name(path) == "id" or profile.is_unique(path),
    )
    infer_role(
        "count",
        find_candidates("count"),
        lambda path: (
            not mapping.messages
            and profile.get_share(path, COUNT.fullmatch) == 1
            and _is_deduplicated(profile, query)
        ),
    )
    infer_role(
        "context",
        find_candidates("context", *["input"] * is_instruction),
        lambda path: not mapping.messages and not mapping.conversation,
    )
    infer_role(
        "system",
        find_candidates("system", "instructions", depth=2),
        lambda path: not mapping.messages and profile.is_prose(path),
    )
    turn_times = (p for p in find_candidates("time", depth=2) if p.startswith("turn."))
    infer_role(
        "time",
        iter([*turn_times, *find_candidates("time")]),
        lambda path: any(map(TIME.search, profile.get_texts(path)[:5])),
    )
    for role in ("expected", "expected_slots", "fold", "reference"):
        candidates = [*find_candidates(role), *_find_gold_columns(profile, role, used)]
        infer_role(role, iter(candidates), lambda path: True)
    mapping.conversation = mapping.conversation or ""
    if is_query_open and is_instruction and "input" not in used and profile.is_text("input"):
        mapping.query = f"{{{query}}} {{input}}"  # Alpaca, with a history as its context
        used.add("input")


def _is_deduplicated(profile: Profile, query: str) -> bool:
    """A table that is grouped by query and output may repeat some of its queries."""
    queries = profile.get_texts(query)
    return len(set(queries)) > 0.5 * len(queries)


def _find_gold_columns(profile: Profile, role: str, used: set[str]) -> Iterator[str]:
    """Yield the columns such as `expected_output` and `标准答案`."""
    for path in profile.columns:
        affix, part = parse_column_name(get_field_name(path))
        is_gold = names.REFERENCE_PREFIX.fullmatch(affix) and affix not in ("incorrect", "wrong")
        has_role = is_gold and GOLD_ROLES.get(part) == role
        if has_role and path not in used and not profile.is_boolean(path):
            yield path


def find_scores(profile: Profile, used: set[str]) -> dict[str, str]:
    """Return the numeric columns that are named like a metric or hold fractions from 0 to 1."""

    def is_score(path: str) -> bool:
        name = get_field_name(path)
        if names.METRIC.fullmatch(name):
            return profile.is_number(path) or not profile.get_values(path)
        is_fraction = profile.get_share(path, re.compile(r"0(?:\.\d+)?|1(?:\.0+)?").fullmatch) == 1
        is_measure = names.ATTRIBUTE.fullmatch(name) or names.SETTING.search(name)
        return is_fraction and not profile.is_integer(path) and not is_measure

    return {
        paths.format_name(path): path
        for path in profile.columns
        if path not in used and is_score(path)
    }


def find_metadata(
    profile: Profile, used: Collection[str], object_columns: Collection[str]
) -> dict[str, str]:
    """Return every field without a role. The keys of `object_columns` are separate fields."""
    used_steps = {
        _get_key_prefix(paths.parse_steps(simple))
        for path in used
        for simple in paths.get_simple_paths(path)
    }
    ancestors = {steps[:length] for steps in used_steps for length in range(1, len(steps))}

    def iter_unused(path: str) -> Iterator[str]:
        steps = paths.parse_steps(path)
        if steps in used_steps:
            return
        if steps in ancestors or (len(steps) == 1 and steps[0] in object_columns):
            for child in profile.get_children(path):
                yield from iter_unused(child)
        elif not UNNAMED_COLUMN.fullmatch(path) or profile.get_values(path):
            yield path

    metadata: dict[str, str] = {}
    for path in (field for column in profile.columns for field in iter_unused(column)):
        name = paths.format_name(path)
        short_name = name.removeprefix(METADATA_PREFIX)
        is_taken = short_name in metadata or (
            short_name != name and short_name in profile.column_names
        )
        metadata[name if is_taken else short_name] = path
    return metadata


def _get_key_prefix(steps: tuple[paths.Step, ...]) -> tuple[paths.Step, ...]:
    """Return the steps before the first list index."""
    length = next((i for i, step in enumerate(steps) if not isinstance(step, str)), len(steps))
    return steps[:length]
