"""Tables of OpenInference spans, as Phoenix exports them."""

from django.utils.translation import gettext_noop

from annotation.logs import paths
from annotation.logs.mapping.outputs import DEFAULT_MODEL
from annotation.logs.mapping.profile import get_profile
from annotation.logs.mapping.spec import LAST_TURN, Mapping, OutputPaths
from annotation.logs.notes import Note
from annotation.logs.readers.source import Source

# Attribute names, best first. An export may prefix or nest them.
INPUT_ATTRIBUTES = ("llm.input_messages", "input.value.messages", "input.value")
OUTPUT_ATTRIBUTES = ("llm.output_messages", "output.value")


def apply_span_defaults(source: Source, mapping: Mapping) -> None:
    """Fill in what `mapping` leaves open, if `source` is a table of spans."""
    profile = get_profile(source)

    def find_attributes(*attributes: str) -> str:
        names = {f".{paths.format_name(path)}": path for path in profile.fields}
        matches = (
            path for a in attributes for name, path in names.items() if name.endswith(f".{a}")
        )
        return "|".join(matches)

    kind = find_attributes("span_kind", "openinference.span.kind")
    inputs = find_attributes(*INPUT_ATTRIBUTES)
    is_open = mapping.messages in (None, inputs) and not (mapping.query or mapping.exact)
    if not (inputs and is_open and (kind or "attributes" in inputs)):
        return
    mapping.messages, mapping.turns = inputs, mapping.turns or LAST_TURN
    if not mapping.models and (outputs := find_attributes(*OUTPUT_ATTRIBUTES)):
        mapping.set_output(
            DEFAULT_MODEL, OutputPaths(outputs, error=find_attributes("status_message"))
        )
        mapping.output_types.setdefault(DEFAULT_MODEL, mapping.output_type or "reply")
    # A root span has the user's query and the final reply; its children are internal steps.
    parent = find_attributes("parent_id", "parent_span_id")
    roots = [cells for cells in profile.sample if not paths.get_text(cells, parent)]
    if mapping.skip:
        return
    if (
        parent
        and len(roots) < len(profile.sample)
        and any(paths.get_text(c, inputs) for c in roots)
    ):
        mapping.skip = [f"{parent}!="]
        source.notes["spans"] = Note(gettext_noop("Only the root span of each trace was read."))
    elif kind and "LLM" in (kinds := set(profile.get_texts(kind))) and len(kinds) > 1:
        mapping.skip = [f"{kind}!=LLM"]
        source.notes["spans"] = Note(gettext_noop("Only the spans of kind LLM were read."))
