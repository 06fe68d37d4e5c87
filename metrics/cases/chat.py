"""Corrected replies as JSON Lines in OpenAI's fine-tuning formats."""

import json
from collections.abc import Iterable
from typing import Any

from annotation.endpoints.chat import Message, build_messages
from annotation.outputs.masking import Masker, create_masker
from annotation.outputs.turns import BOT, SYSTEM, USER, Turn, dump_turns, load_turns
from annotation.outputs.types import OutputStatus, Reply
from evalsite.projects.models import Project
from metrics.cases.models import BadCase
from metrics.cases.selectors import get_corrections


def render_chat_samples(project: Project, *, unmasked: bool = False) -> str:
    """Return supervised samples. Earlier assistant turns were not reviewed, so have weight 0."""
    samples = []
    for case, correction in get_corrections(project, Reply):
        masker = create_masker(project.mask_personal_data and not unmasked)
        prompt, completion = _build_conversation(case, correction, masker)
        prompt = [m | {"weight": 0} if m["role"] == "assistant" else m for m in prompt]
        samples.append({"messages": prompt + completion})
    return _dump_lines(samples)


def render_preference_pairs(project: Project, *, unmasked: bool = False) -> str:
    """Return DPO pairs. Each side is one message: the first in which the two replies differ."""
    pairs = []
    for case, correction in get_corrections(project, Reply):
        if (output := Reply.from_json(case.output)).status != OutputStatus.OK:
            continue
        masker = create_masker(project.mask_personal_data and not unmasked)
        prompt, preferred = _build_conversation(case, correction, masker)
        _, rejected = _build_conversation(case, output, masker)
        for index, (better, worse) in enumerate(zip(preferred, rejected, strict=False)):
            if better != worse:
                if better["role"] == worse["role"] == "assistant":
                    messages = {"messages": prompt + preferred[:index]}
                    sides = {"preferred_output": [better], "non_preferred_output": [worse]}
                    pairs.append({"input": messages} | sides)
                break
    return _dump_lines(pairs)


def _build_conversation(
    case: BadCase, reply: Reply, masker: Masker
) -> tuple[list[Message], list[Message]]:
    """Return the messages up to the query, and those of `reply`."""
    context = _add_passages(load_turns(case.context), reply)
    turns = [*context, Turn(USER, case.query), Turn(BOT, reply.text, reply.tool_calls)]
    masked = load_turns(masker.mask_json(dump_turns(turns)))
    prompt = build_messages(masked[:-2], masked[-2].text)
    # One call numbers the tool calls of the whole conversation; the next query is a placeholder.
    completion = build_messages(masked, "")[len(prompt) : -1]
    return prompt, completion[:-1] if completion[-1]["role"] == "tool" else completion


def _add_passages(context: tuple[Turn, ...], reply: Reply) -> tuple[Turn, ...]:
    """Append the retrieved passages to the system prompt, so that the reply stays grounded."""
    if not reply.passages:
        return context
    texts = [f"[{rank}] {passage.to_text()}" for rank, passage in enumerate(reply.passages, 1)]
    if context and context[0].role == SYSTEM:
        texts, context = [context[0].text, *texts], context[1:]
    return Turn(SYSTEM, "\n\n".join(texts)), *context


def _dump_lines(records: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
