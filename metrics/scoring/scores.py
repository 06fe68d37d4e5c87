"""Scoring replies: the figures of each sentence, and the summary that pages and JSON show."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from evalsite.core.progress import Progress, ignore_progress
from metrics.scoring import scorers
from metrics.scoring.definitions import ACCURACIES, EDITS, PassThresholds
from metrics.scoring.models import StoredScorer
from metrics.scoring.replies import Replies
from metrics.text.accuracy import EditCounts, count_string_edits
from metrics.text.discriminator import Pair, mismatch_replies
from metrics.text.diversity import compute_diversity
from metrics.text.language_model import compute_perplexity
from metrics.text.scorer import Scorer
from metrics.text.trees import count_tree_edits

Columns = dict[str, NDArray[Any]]  # one value per reply; NaN where it has none

BATCH_SIZE = 5_000
MAX_SHUFFLED_PAIRS = 3_000


@dataclass(frozen=True)
class Scores:
    replies: Replies
    columns: Mapping[str, Columns]  # by model
    summary: dict[str, Any]


def compute_scores(
    replies: Replies,
    stored: StoredScorer | None,
    thresholds: PassThresholds,
    progress: Progress = ignore_progress,
) -> Scores:
    scorer = scorers.load_scorer(stored) if stored else None
    total, scored_count = sum(map(len, replies.models.values())), 0
    columns, models = {}, {}
    for model, texts in replies.models.items():
        rows, batches = list(texts), []
        for start in range(0, len(rows), BATCH_SIZE):
            progress(0.5 + 0.45 * scored_count / total, _("Scoring %s") % model)
            batches.append(_score_batch(replies, texts, rows[start : start + BATCH_SIZE], scorer))
            scored_count += len(batches[-1]["row"])
        columns[model] = {key: np.concatenate([b[key] for b in batches]) for key in batches[0]}
        models[model] = _summarize_model(columns[model], list(texts.values()), thresholds)
        models[model]["failed"] = replies.failed_counts.get(model, 0)
        models[model]["shuffled"] = (
            _score_shuffled(scorer, replies.inputs, texts, thresholds) if scorer else None
        )

    first = next(iter(models.values()))
    summary = (first if len(models) == 1 else dict.fromkeys(first)) | {
        "models": models,
        "pass_marks": asdict(thresholds) if scorer else None,
        "baselines": _score_baselines(scorer, thresholds) if scorer else None,
        "corpus": None,
    }
    if stored and scorer:
        sizes = {"lines": scorer.line_count, "sampled_lines": scorer.sampled_line_count}
        summary["corpus"] = {"name": stored.name, **sizes, "held_out": len(scorer.held_out)}
    return Scores(replies, columns, summary)


def _score_batch(
    replies: Replies, texts: Mapping[int, str], rows: list[int], scorer: Scorer | None
) -> Columns:
    outputs = [texts[row] for row in rows]
    columns: Columns = {"row": np.array(rows)}
    if replies.references:
        references = [replies.references.get(row, "") for row in rows]
        columns |= _build_edit_columns("string", count_string_edits(references, outputs))
        if replies.heads:
            heads = [replies.heads.get(row, ()) for row in rows]
            columns |= _build_edit_columns("tree", count_tree_edits(references, heads, outputs))
    if scorer:
        inputs = [replies.inputs.get(row, "") for row in rows] if replies.inputs else None
        columns |= _build_reply_columns(scorer, inputs, outputs)
    return columns


def _build_edit_columns(kind: str, edits: EditCounts) -> Columns:
    """Moves are subtracted from insertions and deletions, so the counts are disjoint."""
    counts = {
        "insertions": edits.insertions - edits.moves,
        "deletions": edits.deletions - edits.moves,
        "substitutions": edits.substitutions,
        "moves": edits.moves,
    }
    return {
        f"simple_{kind}_accuracy": edits.simple_accuracy,
        f"generation_{kind}_accuracy": edits.generation_accuracy,
        **{f"{kind}_{name}": np.where(edits.length, n, np.nan) for name, n in counts.items()},
    }


def _build_reply_columns(
    scorer: Scorer, inputs: Sequence[str] | None, outputs: list[str]
) -> Columns:
    log_probabilities, characters = scorer.language_model.score(outputs)
    columns: Columns = {
        "perplexity": np.exp(-log_probabilities / characters),
        "characters": characters,
    }
    if inputs is not None:
        pairs = list(zip(inputs, outputs, strict=True))
        columns["correlation_score"] = scorer.discriminator.score(pairs)
    return columns


def _summarize_model(
    columns: Columns, texts: list[str], thresholds: PassThresholds
) -> dict[str, Any]:
    accuracies = columns.get("simple_string_accuracy", np.empty(0))
    return {
        "sentences": len(texts),
        "with_reference": int(np.isfinite(accuracies).sum()),
        **{key: _compute_mean(columns.get(key)) for key in ACCURACIES},
        "string_edits": _sum_edits("string", columns),
        "tree_edits": _sum_edits("tree", columns),
        **_apply_thresholds(columns, thresholds),
        "diversity": asdict(compute_diversity(texts)),
    }


def _sum_edits(kind: str, columns: Columns) -> dict[str, int] | None:
    if f"{kind}_moves" not in columns:
        return None
    return {name: int(np.nansum(columns[f"{kind}_{name}"])) for name in EDITS}


def _apply_thresholds(columns: Columns, thresholds: PassThresholds) -> dict[str, Any]:
    """Return both scores, whether each passes overall, and the share of replies that pass."""
    pooled, correlation_score = None, _compute_mean(columns.get("correlation_score"))
    passing: dict[str, float | None] = {"perplexity": None, "correlation_score": None}
    if "perplexity" in columns:
        perplexities, characters = columns["perplexity"], columns["characters"]
        pooled = compute_perplexity(-np.log(perplexities) * characters, int(characters.sum()))
        passing["perplexity"] = _compute_mean(perplexities < thresholds.perplexity)
    if correlation_score is not None:
        passing["correlation_score"] = _compute_mean(
            columns["correlation_score"] > thresholds.correlation_score
        )
    return {
        "perplexity": pooled,
        "correlation_score": correlation_score,
        "passed": {
            "perplexity": None if pooled is None else pooled < thresholds.perplexity,
            "correlation_score": None
            if correlation_score is None
            else correlation_score > thresholds.correlation_score,
        },
        "share_passing": passing,
    }


def _score_baselines(scorer: Scorer, thresholds: PassThresholds) -> dict[str, Any]:
    return {
        name: _score_pairs(scorer, pairs, thresholds)
        for name, pairs in scorer.build_baselines().items()
    }


def _score_shuffled(
    scorer: Scorer, inputs: Mapping[int, str], texts: Mapping[int, str], thresholds: PassThresholds
) -> dict[str, Any] | None:
    """Score the model's own replies against mismatched inputs.

    A corpus has no speaker labels, so its mismatched replies are often the wrong speaker's and easy
    to detect. This baseline is harder.
    """
    pairs = [(inputs[row], text) for row, text in texts.items() if row in inputs]
    shuffled = mismatch_replies(pairs, np.random.default_rng(0))[:MAX_SHUFFLED_PAIRS]
    return _score_pairs(scorer, shuffled, thresholds) if shuffled else None


def _score_pairs(
    scorer: Scorer, pairs: Sequence[Pair], thresholds: PassThresholds
) -> dict[str, Any]:
    inputs, outputs = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    return _apply_thresholds(_build_reply_columns(scorer, inputs, outputs), thresholds)


def _compute_mean(values: NDArray[Any] | None) -> float | None:
    return float(np.nanmean(values)) if values is not None and np.isfinite(values).any() else None
