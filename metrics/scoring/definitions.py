"""The scores, their labels and their pass marks. Importing this does not load numpy."""

from dataclasses import dataclass

from django.utils.translation import gettext_lazy as _

ACCURACIES = {
    "simple_string_accuracy": _("Simple string accuracy"),
    "generation_string_accuracy": _("Generation string accuracy"),
    "simple_tree_accuracy": _("Simple tree accuracy"),
    "generation_tree_accuracy": _("Generation tree accuracy"),
}
REPLY_SCORES = {"perplexity": _("Perplexity"), "correlation_score": _("Correlation score")}
SCORES = ACCURACIES | REPLY_SCORES
HUMAN_SCORES = ACCURACIES | {
    "log_perplexity": _("Log perplexity"),
    "correlation_score": REPLY_SCORES["correlation_score"],
}
EDITS = {
    "insertions": _("Insertions"),
    "deletions": _("Deletions"),
    "substitutions": _("Substitutions"),
    "moves": _("Moves"),
}


@dataclass(frozen=True)
class PassThresholds:
    perplexity: float = 100  # exclusive upper bound
    correlation_score: float = 0.45  # exclusive lower bound
