"""Loads the replies to score from files or from a log."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from annotation.logs.models import Log
from annotation.logs.selectors import Selection, iter_rows
from annotation.outputs.types import Failed, Reply
from evalsite.core.errors import InputError
from metrics.scoring.conllu_parses import compute_reference_heads, read_parses
from metrics.scoring.files import TextFile
from metrics.text.alignment import MAX_TOKENS
from metrics.text.tokens import tokenize


@dataclass(frozen=True)
class Replies:
    """Texts by their line or row, from 1. A row may lack any of them."""

    models: Mapping[str, Mapping[int, str]]
    inputs: Mapping[int, str]
    references: Mapping[int, str]
    heads: Mapping[int, Sequence[int]]
    failed_counts: Mapping[str, int] = field(default_factory=dict)  # by model


def load_file_replies(
    generated: TextFile,
    reference: TextFile | None = None,
    trees: TextFile | None = None,
    inputs: TextFile | None = None,
) -> Replies:
    replies = dict(enumerate(generated.get_sentences(), 1))

    def read_parallel(file: TextFile | None) -> dict[int, str]:
        return (
            dict(enumerate(file.get_parallel_sentences(generated, len(replies)), 1)) if file else {}
        )

    references, heads = read_parallel(reference), {}
    format_location = (reference or generated).format_location
    if trees:
        parses = read_parses(trees)
        if not reference:  # the parses spell the references out
            references = {row: p.sentence for row, p in zip(replies, parses, strict=False)}
            if len(references) < len(replies):
                message = _("%s has no parse for this line.") % trees.name
                raise generated.build_error(len(references) + 1, message)
        heads = compute_reference_heads(references, parses, trees, format_location)
    if references:
        _validate_lengths(replies, generated.format_location)
        _validate_lengths(references, format_location)
    return Replies({generated.name: replies}, read_parallel(inputs), references, heads)


def load_log_replies(
    log: Log, models: Sequence[str] = (), trees: TextFile | None = None
) -> Replies:
    """The replies of `models`, by default of all that have any. `trees` parses the references."""
    validate_choices(models, log.model_names)

    def format_location(row: int) -> str:
        return _("%(log)s, row %(row)s") % {"log": log.name, "row": row}

    model_names = list(dict.fromkeys(models or log.model_names))
    inputs, references = {}, {}
    texts_by_model: dict[str, dict[int, str]] = {model: {} for model in model_names}
    failed_counts: Counter[str] = Counter()
    selection = Selection(models=model_names, as_replies=True)
    for row in iter_rows(log, selection, with_context=False):
        inputs[row.number] = row.query
        if row.reference and row.reference.strip():
            references[row.number] = row.reference
        for model, output in zip(model_names, row.outputs, strict=True):
            if output.is_answered:
                text = output.text if isinstance(output, Reply) else output.to_text()
                texts_by_model[model][row.number] = text
            elif isinstance(output, Failed):
                failed_counts[model] += 1
    replies = {model: texts for model, texts in texts_by_model.items() if any(texts.values())}
    if not replies:
        raise InputError(_("“%s” has no replies to score.") % log.name)
    if references:
        for texts in (references, *replies.values()):
            _validate_lengths(texts, format_location)
    elif trees:
        raise InputError(_("“%s” has no references for the parses to describe.") % log.name)
    heads = (
        compute_reference_heads(references, read_parses(trees), trees, format_location)
        if trees
        else {}
    )
    return Replies(replies, inputs, references, heads, failed_counts)


def validate_choices(values: Sequence[str], choices: Sequence[str]) -> None:
    for name in values:
        if name not in choices:
            details = {"name": name, "names": ", ".join(choices) or _("(none)")}
            raise InputError(_("There is no “%(name)s” here. The choices are: %(names)s") % details)


def _validate_lengths(texts: Mapping[int, str], format_location: Callable[[int], str]) -> None:
    for row, text in texts.items():
        if len(text) > MAX_TOKENS and len(tokenize(text)) > MAX_TOKENS:
            message = _("%(location)s: A text of over %(limit)s tokens is too long to align.")
            raise InputError(message % {"location": format_location(row), "limit": MAX_TOKENS})
