"""A language model and a discriminator trained on one corpus, and the file that keeps them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import IO, Any

import numpy as np

from metrics.text.corpus import Corpus
from metrics.text.discriminator import Discriminator, Pair, mismatch_replies
from metrics.text.language_model import LanguageModel, Level
from metrics.text.tokens import tokenize

FORMAT_VERSION = 1
MIN_PAIR_COUNT = 10
MAX_HELD_OUT_PAIRS = 3_000


class TooFewPairsError(ValueError):
    pass


@dataclass(frozen=True)
class Scorer:
    language_model: LanguageModel
    discriminator: Discriminator
    line_count: int  # in the corpus
    sampled_line_count: int
    # Pairs that neither model has seen. Their scores show what the scale means for this corpus.
    held_out: Sequence[Pair]

    @classmethod
    def train(cls, corpus: Corpus) -> Scorer:
        rng = np.random.default_rng(0)
        dialogues = [dialogue for dialogue in corpus.dialogues if len(dialogue) > 1]
        if len(dialogues) < MIN_PAIR_COUNT:  # too few to hold any out whole
            dialogues = [list(pair) for pair in _get_pairs(dialogues)]
        if len(dialogues) < MIN_PAIR_COUNT:
            raise TooFewPairsError
        dialogues = [dialogues[index] for index in rng.permutation(len(dialogues))]
        split_size = min(
            len(dialogues) // 10, MAX_HELD_OUT_PAIRS * len(dialogues) // len(_get_pairs(dialogues))
        )
        held_out = dialogues[:split_size]
        calibration = dialogues[split_size : 2 * split_size]
        training = dialogues[2 * split_size :]
        single_turn = [dialogue for dialogue in corpus.dialogues if len(dialogue) == 1]
        return cls(
            LanguageModel.train(
                [line for dialogue in training + calibration + single_turn for line in dialogue]
            ),
            Discriminator.train(_get_pairs(training), _get_pairs(calibration), rng),
            line_count=corpus.line_count,
            sampled_line_count=sum(map(len, corpus.dialogues)),
            held_out=_get_pairs(held_out),
        )

    def build_baselines(self) -> dict[str, Sequence[Pair]]:
        """Held-out replies as they were, after the wrong input, and with their tokens shuffled."""
        rng = np.random.default_rng(0)
        return {
            "real": self.held_out,
            "misplaced": mismatch_replies(self.held_out, rng),
            "scrambled": [(query, _shuffle_tokens(reply, rng)) for query, reply in self.held_out],
        }

    def save(self, file: IO[bytes]) -> None:
        """Write a NumPy archive of plain arrays, one of them JSON. Opening it runs no code."""
        model = self.discriminator
        metadata = {
            "format": FORMAT_VERSION,
            "order": len(self.language_model.levels),
            "lines": self.line_count,
            "sampled_lines": self.sampled_line_count,
            "held_out": self.held_out,
            "vocabulary": model.vocabulary,
        }
        arrays: dict[str, Any] = {
            key: getattr(model, name) for key, name in _DISCRIMINATOR_ARRAYS.items()
        }
        for index, level in enumerate(self.language_model.levels):
            arrays |= {
                f"{field.name}_{index}": getattr(level, field.name) for field in fields(Level)
            }
        np.savez(file, about=np.frombuffer(json.dumps(metadata).encode(), np.uint8), **arrays)

    @classmethod
    def load(cls, file: IO[bytes]) -> Scorer:
        with np.load(file, allow_pickle=False) as arrays:
            metadata = json.loads(arrays["about"].tobytes())
            if metadata["format"] != FORMAT_VERSION:
                raise ValueError(f"Scorer format {metadata['format']} needs a later release.")
            levels = [
                Level(*(arrays[f"{field.name}_{index}"] for field in fields(Level)))
                for index in range(metadata["order"])
            ]
            return cls(
                LanguageModel(levels),
                Discriminator(
                    metadata["vocabulary"], *(arrays[key] for key in _DISCRIMINATOR_ARRAYS)
                ),
                line_count=metadata["lines"],
                sampled_line_count=metadata["sampled_lines"],
                held_out=[(query, reply) for query, reply in metadata["held_out"]],
            )


# The archive key of each Discriminator field, in field order.
_DISCRIMINATOR_ARRAYS = {
    "rarity": "idf",
    "input_vectors": "input_vectors",
    "reply_vectors": "reply_vectors",
    "weights": "weights",
}


def _get_pairs(dialogues: Sequence[Sequence[str]]) -> list[Pair]:
    """Every line replies to the one before it, whoever speaks."""
    return [pair for dialogue in dialogues for pair in pairwise(dialogue)]


def _shuffle_tokens(sentence: str, rng: np.random.Generator) -> str:
    tokens = tokenize(sentence)
    space = " " if " " in sentence else ""
    return space.join(tokens[index] for index in rng.permutation(len(tokens)))
