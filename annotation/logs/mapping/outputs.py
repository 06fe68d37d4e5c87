"""Infers which fields are the outputs of which models, from their names and their values."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from annotation.logs import limits, paths
from annotation.logs.mapping import names
from annotation.logs.mapping.profile import Profile, get_field_name
from annotation.logs.mapping.spec import OutputPaths

DEFAULT_MODEL = "x"
MAX_DEPTH = 4
MAIN_PARTS = ("intent", "output", "reply", "model")  # "model" is a column named after a model
SLURP_INTENT = {"scenario", "action"}, "{scenario}_{action}"


@dataclass(frozen=True)
class Column:
    path: str
    model: str  # "" if its name does not include a model's
    part: str  # a key of `names.PARTS`, or "model"

    @property
    def name(self) -> str:
        return get_field_name(self.path)

    @property
    def is_prediction(self) -> bool:
        return bool(names.PREDICTION_PREFIX.search(self.name))


@dataclass
class Outputs:
    models: dict[str, OutputPaths] = field(default_factory=dict)
    gold: dict[str, str] = field(default_factory=dict)  # paths by `Mapping` field
    passages: str = ""  # belong to no particular model


def find_outputs(profile: Profile, used: set[str], *, has_other_models: bool = False) -> Outputs:
    """`used` are the paths that have another role."""
    if platform := profile.find_platform("."):
        return Outputs({DEFAULT_MODEL: OutputPaths(".", platform=platform)})
    if profile.holds_responses("."):
        return Outputs({DEFAULT_MODEL: OutputPaths(".")})
    free = [path for path in profile.columns if path not in used]
    columns = [c for path in free for c in _classify_field(profile, path, "", used)]
    if not any(column.part in MAIN_PARTS for column in columns):
        columns += [c for path in free for c in _search_container(profile, path, used)]
    if SLURP_INTENT[0] <= set(free) and not any(
        c.part == "intent" and not c.model for c in columns
    ):
        columns.append(Column(SLURP_INTENT[1], "", "intent"))
    gold = _find_gold_columns(columns, has_other_models)
    columns = _remove_attributes([column for column in columns if column not in gold.values()])

    # `model_a` names the model whose output is in `response_a`.
    keys = {column.model for column in columns if column.part in MAIN_PARTS[:3]}
    columns = [
        c
        for c in columns
        if not (c.part == "model" and names.MODEL_LABEL.sub("", c.name) in keys - {c.name})
    ]

    groups: dict[str, list[Column]] = {}
    for column in columns:
        groups.setdefault(column.model, []).append(column)
    models = {name: _combine_parts(profile, group) for name, group in groups.items()}
    passages = models[""].passages if "" in models else ""
    models = {name: output for name, output in models.items() if output.is_set}
    if (
        any(output.path or output.ranking for output in models.values())
        or "expected_slots" not in gold
    ):
        models = {name: o for name, o in models.items() if o.path or o.ranking}
    # Beside columns named x, y and z, other columns are data.
    if "x" in models and not any(map(names.MODEL_GROUP.fullmatch, free)):
        models = {name: output for name, output in models.items() if name in ("x", "y", "z")}
    order = sorted(models, key=lambda name: not names.BASELINE.search(name))
    return Outputs(
        {name or DEFAULT_MODEL: models[name] for name in order},
        {role: column.path for role, column in gold.items()},
        passages,
    )


def parse_column_name(name: str) -> tuple[str, str]:
    """Split `new_slots` into the model `new` and the part `slots`. Both are "" for other names."""
    for part, pattern in names.PARTS.items():
        if match := pattern.fullmatch(name):
            model = "_".join(filter(None, (match["before"], match["after"])))
            model = names.REDUNDANT_AFFIX.sub("", model)
            return (name if model.isdigit() and part in MAIN_PARTS else model), part
    return (name, "model") if names.MODEL.fullmatch(name) else ("", "")


def _classify_field(
    profile: Profile, path: str, parent_model: str, used: set[str]
) -> Iterator[Column]:
    name = get_field_name(path)
    model, part = parse_column_name(name)
    is_gold = names.REFERENCE_PREFIX.search(name) and part != "passages"
    if path in used or is_gold or names.IDENTIFIER.fullmatch(name) or "_id_" in name:
        return
    is_name_list = name == "models" and not profile.holds(path, dict)
    if is_name_list or (part in MAIN_PARTS and names.ATTRIBUTE.fullmatch(name)):
        return
    if part in ("", "model") and name not in ("x", "y", "z"):
        model = str(paths.parse_steps(path)[-1])  # as the file spells it
    if not part and _is_output_by_value(profile, path):
        part = "model"
    model = model if part == "model" else model or parent_model
    if part not in MAIN_PARTS:
        if part and _can_be_part(profile, path, part):
            yield Column(path, model, part)
    elif profile.holds(path, dict) and not _is_whole_output(profile, path):
        yield from _classify_object(profile, Column(path, model, part), used)
    elif (
        profile.holds(path, list)
        and part in ("reply", "output")
        and not _is_whole_output(profile, path)
    ):
        yield from _classify_list(profile, Column(path, model, part))
    elif _can_be_output(profile, Column(path, model, part)):
        yield Column(path, model, part)


def _is_output_by_value(profile: Profile, path: str) -> bool:
    name = get_field_name(path)
    if names.CONTAINER.fullmatch(name) or names.ATTRIBUTE.fullmatch(name):
        return False
    if profile.holds(path, dict):
        has_intent = profile.get_values(paths.join_paths(path, "intent"))
        if has_intent or profile.find_platform(path) or profile.holds_responses(path):
            return True
    is_named_after_model = names.MODEL_FAMILY.search(name) and not profile.holds(path, list)
    return bool(
        is_named_after_model and not profile.is_number(path) and not profile.is_boolean(path)
    )


def _is_whole_output(profile: Profile, path: str) -> bool:
    if profile.find_platform(path) or profile.holds_responses(path):
        return True
    if profile.holds(path, list):
        name = get_field_name(path)
        # [{"text": …}] is as likely to be one generation as one search result.
        is_generation = parse_column_name(name)[1] == "reply" or all(
            len(value) == 1 for value in profile.get_values(path)
        )
        has_results = profile.holds_documents(path) and not is_generation
        return has_results or bool(names.RESULTS.fullmatch(name))
    keys = {key for value in profile.get_values(path) for key in value}
    is_parse = "intent" in keys or ({"name", "label"} & keys and {"confidence", "score"} & keys)
    return bool(is_parse or keys <= names.OUTPUT_KEYS or profile.holds_rankings(path))


def _classify_object(profile: Profile, column: Column, used: set[str]) -> Iterator[Column]:
    """The object groups several models, or wraps one output, or is a reply written in JSON."""
    children = profile.get_children(column.path)
    parts = []
    if len(paths.parse_steps(column.path)) < MAX_DEPTH:
        parts = [
            c for child in children for c in _classify_field(profile, child, column.model, used)
        ]
    other_texts = [
        child
        for child in children
        if profile.is_text(child)
        and child not in used
        and not any(part.path == child for part in parts)
        and not names.ATTRIBUTE.fullmatch(get_field_name(child))
        and not names.IDENTIFIER.fullmatch(get_field_name(child))
    ]
    has_main_part = any(part.part in MAIN_PARTS for part in parts)
    is_envelope = any(part.part in ("intent", "passages") for part in parts)
    if names.MODEL_GROUP.fullmatch(column.name) and all(part.model for part in parts):
        for child in children:
            yield from _classify_group_member(profile, child, used)
    elif profile.is_serialized(column.path) and not is_envelope:
        yield column
    elif has_main_part and (is_envelope or not other_texts):
        yield from parts
    elif len(other_texts) == 1 and get_field_name(other_texts[0]) in names.MESSAGE_TEXT:
        yield from parts
        yield replace(column, path=other_texts[0])
    elif not any(path.startswith(f"{column.path}.") for path in used):
        yield column
    else:  # it also holds the query, so it is an envelope
        yield from parts


def _classify_group_member(profile: Profile, path: str, used: set[str]) -> Iterator[Column]:
    """The key is a model's name, whatever it is. Its value is the output, or a record of it."""
    model = str(paths.parse_steps(path)[-1])
    if profile.holds(path, dict) and not (
        profile.find_platform(path) or profile.holds_responses(path)
    ):
        children = profile.get_children(path)
        columns = [c for child in children for c in _classify_field(profile, child, "", used)]
        if any(column.part in MAIN_PARTS for column in columns):
            yield from (
                replace(c, model=model) for c in sorted(columns, key=lambda c: bool(c.model))
            )
            return
    if not (profile.is_number(path) or names.ATTRIBUTE.fullmatch(get_field_name(path))):
        yield Column(path, model, "model")


def _classify_list(profile: Profile, column: Column) -> Iterator[Column]:
    """A list holds accepted answers, ranked intents, one reply, or one reply per model."""
    lengths = {len(value) for value in profile.get_values(column.path)}
    first = f"{column.path}[0]"
    suffix = "[0]" if profile.holds(first, list) else ""
    if profile.holds(first, dict) and profile.is_serialized(column.path):
        yield column  # a reply that is written in JSON
        return
    if profile.holds(first, dict):
        keys = profile.get_values(first)[0]
        key = next((k for k in keys if parse_column_name(k)[1] in MAIN_PARTS or k == "text"), "")
        suffix = f".{key}" if key else ""
    is_reply = column.part == "reply" or profile.is_prose(first + suffix)
    if names.GOLD_ANSWER.fullmatch(column.name):
        yield Column(f"{column.path}[]{suffix}", column.model, "answers")
    elif lengths == {1} and is_reply:
        yield replace(column, path=first + suffix)
    elif len(lengths) == 1 and max(lengths) <= limits.MODELS and is_reply:
        for index in range(max(lengths)):
            yield Column(f"{column.path}[{index}]{suffix}", f"{column.name}{index + 1}", "reply")
    else:
        yield column


def _search_container(profile: Profile, path: str, used: set[str]) -> Iterator[Column]:
    """Look inside an object whose own name says nothing, such as `nlu` or `data`."""
    name = get_field_name(path)
    is_unknown = parse_column_name(name) == ("", "") and not names.CONTAINER.fullmatch(name)
    if is_unknown and path not in used and profile.holds(path, dict):
        children = profile.get_children(path)
        columns = [c for child in children for c in _classify_field(profile, child, "", used)]
        yield from columns
        if not columns and len(paths.parse_steps(path)) < MAX_DEPTH - 2:
            yield from (c for child in children for c in _search_container(profile, child, used))


def _can_be_part(profile: Profile, path: str, part: str) -> bool:
    if not profile.get_values(path):
        return True
    if part == "confidence":
        return profile.is_number(path)
    return part == "error" or not (profile.is_number(path) or profile.is_boolean(path))


def _can_be_output(profile: Profile, column: Column) -> bool:
    """Reject the scores, flags and model names that are named like an output."""
    if column.name in ("x", "y", "z"):
        return True
    if not profile.get_texts(column.path):
        return not all(paths.get_value(cells, column.path) == {} for cells in profile.sample)
    if column.part == "model":
        is_name = profile.holds_model_names(column.path) or profile.is_number(column.path)
        return not (is_name and names.MODEL_LABEL.match(column.name))
    if profile.is_number(column.path):
        is_class_id = column.part == "intent" or column.is_prediction
        return not column.model or (is_class_id and profile.is_integer(column.path))
    is_flag = (
        profile.is_boolean(column.path)
        or profile.get_share(column.path, names.STATUS.fullmatch) == 1
    )
    return not is_flag or column.is_prediction or (column.part != "output" and not column.model)


def _find_gold_columns(columns: list[Column], has_other_models: bool) -> dict[str, Column]:
    """Beside a prediction, a plain `intent`, `entities` or `answer` is the right answer."""
    gold: dict[str, Column] = {}
    for column in columns:
        others = [c for c in columns if c != column and c.part in (*MAIN_PARTS, "slots", "ranking")]
        outputs = [c for c in others if c.part in MAIN_PARTS]
        if (column.model or column.is_prediction) and not names.ACTUAL_INTENT.fullmatch(
            column.name
        ):
            continue
        if column.part == "intent" and any(c.is_prediction and c.part != "reply" for c in outputs):
            gold.setdefault("expected", column)
        elif column.part == "slots" and any(c.is_prediction and c.part != "reply" for c in others):
            gold.setdefault("expected_slots", column)
        elif column.part in ("reply", "output", "answers"):
            replies = [c for c in outputs if c.part != "intent"]
            is_answer = names.GOLD_ANSWER.fullmatch(column.name) and (replies or has_other_models)
            generic_parts = {c.part for c in replies if c.is_prediction and not c.model}
            is_beside_prediction = generic_parts and column.part in ("output", *generic_parts)
            if column.part == "answers" or is_answer or is_beside_prediction:
                gold.setdefault("reference", column)
    return gold


def _remove_attributes(columns: list[Column]) -> list[Column]:
    """Beside a plain `response`, `edited_response` is no model, but `new_response` is one."""
    primary = [c for c in columns if not names.DERIVED_AFFIX.fullmatch(c.model)]
    columns = primary if any(c.part in MAIN_PARTS for c in primary) else columns
    plain_parts = {c.part for c in columns if not c.model and c.part in MAIN_PARTS}
    if plain_parts & {"reply", "output"}:
        plain_parts |= {"reply", "output"}
    return [
        column
        for column in columns
        if not column.model
        or column.part not in plain_parts
        or names.MODEL_AFFIX.fullmatch(column.model)
        or names.MODEL_FAMILY.search(column.model)
    ]


def _combine_parts(profile: Profile, columns: list[Column]) -> OutputPaths:
    parts: dict[str, str] = {}
    for column in sorted(columns, key=lambda column: not column.is_prediction):
        parts.setdefault(column.part, column.path)
    path = parts.get("intent") or parts.get("model") or parts.get("output", "")
    reply = parts.get("reply", "")
    if reply and "intent" not in parts and "ranking" not in parts:
        is_label = path and not profile.is_prose(path) and not profile.holds_responses(path)
        is_parse = is_label and profile.is_prose(reply) and not profile.holds(path, list)
        path, reply = (path, reply) if is_parse else (reply, "")
    other_parts = {
        part: parts.get(part, "")
        for part in ("slots", "confidence", "ranking", "passages", "error")
    }
    return OutputPaths(path, reply=reply, **other_parts)
