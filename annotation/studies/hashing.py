"""The hashes by which equal inputs and equal subjects are found. They are stored, so are fixed."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from annotation.outputs.hashing import dump_canonical_json, hash_json
from annotation.outputs.types import Output, OutputStatus, Parse
from annotation.studies.questions.answers import Answers
from annotation.studies.questions.base import BaseQuestion, Subject
from annotation.studies.questions.questionnaire import Questionnaire
from annotation.studies.questions.steps import ItemLike


def hash_input(project_id: int, item: Any) -> int:
    """Hash all that an annotator sees of `item` besides its outputs."""
    parts = [item.query, item.context, item.model_contexts, item.reference, item.metadata]
    return _hash_text(dump_canonical_json([project_id, *parts]))


def summarize_outputs(outputs: Iterable[Output]) -> list[list[Any]]:
    """Return the value of `Item.output_summaries`."""
    return [
        [
            output.status == OutputStatus.OK,
            output.intent if isinstance(output, Parse) else "",
            len(output.to_text()),
        ]
        for output in outputs
    ]


class SubjectHasher:
    """A subject's hash covers the question, the guidelines, the input and the outputs."""

    def __init__(self, questionnaire: Questionnaire, guidelines: str) -> None:
        self.questions = questionnaire.questions
        guidelines = " ".join(guidelines.split())
        self.question_hashes = {
            question.key: hash_json([question.get_reuse_key(), guidelines])
            for question in self.questions
        }

    def hash_subject(self, question: BaseQuestion, item: ItemLike, subject: Subject) -> int:
        outputs = ":".join([item.output_hashes[index] for index in subject])
        return _hash_text(f"{self.question_hashes[question.key]}:{item.input_hash}:{outputs}")

    def get_answer_rows(self, item: ItemLike, answers: Answers) -> Iterator[tuple[Any, ...]]:
        """Yield the values of `ANSWER_FIELDS`, after the first, for each `Answer` row."""
        for question in self.questions:
            for subject, value in question.split_values(item, answers):
                other_index = subject[1] if len(subject) > 1 else None
                subject_hash = self.hash_subject(question, item, subject)
                yield question.pk, subject[0], other_index, json.dumps(value), subject_hash


ANSWER_FIELDS = (
    "judgement",
    "question",
    "output_index",
    "other_output_index",
    "value",
    "subject_hash",
)


def _hash_text(text: str) -> int:
    """Return a signed 64-bit hash, which makes a smaller index than text."""
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:8], signed=True)
