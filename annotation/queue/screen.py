"""The template context of one item, as displayed to one user."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from django.db.models import QuerySet
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from annotation.logs.models import Intent
from annotation.outputs.html import RenderOptions, render_conversation, render_outputs
from annotation.outputs.markdown import render_markdown
from annotation.outputs.masking import Masker
from annotation.outputs.turns import SYSTEM, USER, Turn, load_turns
from annotation.outputs.types import Output, OutputType, Parse
from annotation.queue.steps import render_steps
from annotation.studies.models import Item, Study
from annotation.studies.questions.item_form import ItemForm
from annotation.studies.questions.steps import Step
from evalsite.core.prepared import PreparedQuery

MIN_WIDE_LENGTH = 600  # characters of an item from which it takes the window's width
MIN_LONG_QUERY_LENGTH = 160
MIN_LONG_OUTPUT_LENGTH = 200


@dataclass(frozen=True)
class OutputPanel:
    title: str
    html: SafeString
    steps: SafeString  # the questions asked inside the panel
    model_names: Sequence[str]


@dataclass(frozen=True)
class Screen:
    layout: str  # CSS classes
    conversation: SafeString | None
    turn_count: int
    query: str
    reference: SafeString | None
    metadata: list[tuple[str, str]]
    panels: list[OutputPanel]
    steps: SafeString  # the questions asked below the panels
    has_raw_text: bool
    has_evidence: bool

    @property
    def is_swipeable(self) -> bool:
        """On a phone a long pair stays side by side, so that "left" and "right" remain true."""
        return {"pair", "long-outputs"} <= set(self.layout.split())


@PreparedQuery
def get_intent(project_id: int, name: str) -> QuerySet[Intent]:
    return Intent.objects.filter(project=project_id, name=name)


def build_screen(
    study: Study,
    item: Item,
    sides: Sequence[int],
    *,
    project_id: int,
    masker: Masker,
    names_models: bool = False,
) -> Screen:
    """`item` may be unsaved, or belong to another study. Masks are numbered in display order."""
    form, all_outputs = ItemForm(study, item, sides), item.get_outputs()
    outputs = [all_outputs[index] for index in form.displayed_indexes]
    has_shared_context = item.context and not item.model_contexts
    conversation = render_conversation(item.get_context(), masker) if has_shared_context else None
    query = masker(item.query)
    options = RenderOptions(
        masker,
        blind=True,
        compare=study.is_comparison,
        query=item.query,
        intent_meanings=_get_intent_meanings(project_id, outputs),
        top_k=study.top_k,
    )
    panels = [
        OutputPanel(
            _get_title(study, position, len(outputs)),
            _render_own_conversation(item, form.displayed_indexes[position], masker) + html,
            render_steps([s for s in form.steps if _get_panel_position(s) == position]),
            [study.model_names[i] for i in form.layout.get_model_indexes(position) if names_models],
        )
        for position, html in enumerate(render_outputs(outputs, options))
    ]
    fragments = [conversation or "", *(panel.html for panel in panels)]
    return Screen(
        _get_layout(study, item, outputs),
        conversation,
        sum(turn["role"] != SYSTEM for turn in item.context),
        query,
        render_markdown(masker(item.reference)) if item.reference else None,
        [(masker(name), masker(str(value))) for name, value in item.metadata.items() if value],
        panels,
        render_steps([step for step in form.steps if _get_panel_position(step) is None]),
        has_raw_text=study.output_type == OutputType.REPLY,
        has_evidence=any('<details class="evidence' in fragment for fragment in fragments),
    )


def _render_own_conversation(item: Item, model_index: int, masker: Masker) -> SafeString:
    """In a multi-turn benchmark, each model continues a conversation of its own."""
    if not item.model_contexts:
        return SafeString()
    turns = [*load_turns(item.model_contexts[model_index]), Turn(USER, item.query)]
    return render_conversation(turns, masker)


def _get_intent_meanings(project_id: int, outputs: Sequence[Output]) -> dict[str, str]:
    names = {output.intent for output in outputs if isinstance(output, Parse) and output.intent}
    intents = (get_intent(project_id, name) for name in names)
    return {intent.name: intent.meaning for intent in intents if intent}


def _get_title(study: Study, position: int, output_count: int) -> str:
    if study.is_comparison and output_count == 2:
        return _("Right") if position else _("Left")
    if study.output_type == OutputType.PARSE:
        title = _("Parse")
    else:
        title = _("Reply") if study.output_type == OutputType.REPLY else _("Results")
    return f"{title} {ascii_uppercase[position]}" if study.questionnaire.scales else title


def _get_layout(study: Study, item: Item, outputs: Sequence[Output]) -> str:
    """The study's mean length keeps the width steady from item to item."""
    output_length = max(len(output.to_text()) for output in outputs)
    classes = {
        "pair": study.is_comparison and len(outputs) == 2,
        "single": len(outputs) == 1,
        "chat": bool(item.context and not item.model_contexts),
        "long-query": len(item.query) >= MIN_LONG_QUERY_LENGTH,
        "long-outputs": output_length >= MIN_LONG_OUTPUT_LENGTH,
        "wide": max(study.mean_item_length, output_length) >= MIN_WIDE_LENGTH,
    }
    return " ".join(name for name, applies in classes.items() if applies)


def _get_panel_position(step: Step) -> int | None:
    return None if step.multiple else step.output_position
