"""Infers whether a model's outputs are parses, replies or result lists."""

import re
from dataclasses import replace

from annotation.logs import paths
from annotation.logs.mapping import names
from annotation.logs.mapping.outputs import parse_column_name
from annotation.logs.mapping.platforms import CHAT_PLATFORM
from annotation.logs.mapping.profile import Profile, get_field_name
from annotation.logs.mapping.spec import OutputPaths
from annotation.outputs.types import OutputType

INTENT_NAME = re.compile(r"[A-Za-z][A-Za-z\d]*(?:[_./:][A-Za-z\d]+)+")


def infer_output_type(profile: Profile, output: OutputPaths) -> OutputType | None:
    """Return None if the outputs are short texts that could be intents or replies."""
    path = output.path
    if output.platform == CHAT_PLATFORM or not (path or output.ranking or output.slots):
        return OutputType.REPLY
    if output.platform or output.slots or output.ranking or output.reply:
        return OutputType.PARSE
    if profile.find_platform(path):
        return OutputType.PARSE
    if profile.holds_responses(path):
        return OutputType.REPLY
    name = get_field_name(path)
    part = parse_column_name(name)[1]
    if profile.holds_documents(path):
        return OutputType.RESULTS
    if profile.holds(path, list):
        is_titles = profile.is_free_text(f"{path}[0]") and part != "intent"
        if names.RESULTS.fullmatch(name) or part == "passages" or is_titles:
            return OutputType.RESULTS
        return OutputType.REPLY if part == "reply" else OutputType.PARSE
    objects = [value for value in profile.get_values(path) if isinstance(value, dict)]
    if objects and (object_type := _infer_object_type(profile, path, objects)):
        return object_type
    is_intent_path = paths.INSIDE_ANSWER.search(path) and not path.endswith("]")
    if part == "intent" or is_intent_path or profile.get_share(path, INTENT_NAME.fullmatch) > 0.8:
        return OutputType.PARSE
    if part == "reply" or output.passages or profile.is_free_text(path):
        return OutputType.REPLY
    return OutputType.PARSE if output.confidence else None


def _infer_object_type(
    profile: Profile, path: str, objects: list[dict[str, object]]
) -> OutputType | None:
    keys = {key for value in objects if not value.get("missing") for key in value}
    has_score = not keys.isdisjoint(("confidence", "score"))
    if "intent" in keys:
        # An LLM that was told to answer in JSON may write an `intent` among its other fields.
        extra_paths = [
            paths.get_child_path(path, key) for key in keys - names.OUTPUT_KEYS - {"text"}
        ]
        is_reply = profile.is_serialized(path) and any(map(profile.is_prose, extra_paths))
        return OutputType.REPLY if is_reply and not profile.get_texts(path) else OutputType.PARSE
    if (has_score and keys & {"name", "label"}) or keys & {"slots", "ranking"}:
        return OutputType.PARSE
    if "results" in keys and keys <= names.OUTPUT_KEYS:
        return OutputType.RESULTS
    if profile.holds_rankings(path):
        return OutputType.PARSE
    return OutputType.REPLY if keys and len(objects) > len(profile.get_texts(path)) else None


def adapt_output(
    profile: Profile, output: OutputPaths, output_type: str, *, has_threshold: bool
) -> OutputPaths:
    """Move the path to the part that its values are, and drop the parts that the type lacks."""
    if output.platform:
        return replace(output, path=output.path or ".")
    if output.path and not paths.get_template_fields(output.path):
        if platform := profile.find_platform(output.path):
            return replace(output, platform=platform)
        is_ranking = not output.ranking and profile.holds_rankings(output.path)
        if is_ranking and output_type == OutputType.PARSE:
            return replace(output, path="", ranking=output.path)
    if output_type != OutputType.PARSE:
        path = output.reply or output.path or output.ranking
        confidence = output.confidence if has_threshold else ""
        return OutputPaths(
            path, confidence=confidence, passages=output.passages, error=output.error
        )
    return output
