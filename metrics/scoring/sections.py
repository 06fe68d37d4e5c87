"""Report sections of the scores, shared by the pages and the command."""

from collections.abc import Iterator
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from evalsite.core.tags import NO_VALUE, decimal, number, percent
from metrics.reports.document import Cell, Section, Table
from metrics.scoring.definitions import ACCURACIES, EDITS, REPLY_SCORES

Summary = dict[str, Any]

MIN_HELD_OUT_COUNT = 100
MIN_SCORE_GAP = 0.2  # between the correlation scores of real and of misplaced replies
MAX_COMMONEST_SHARE = 0.5


def build_score_sections(summary: Summary) -> list[Section]:
    sections = [
        _build_failure_section(summary["models"]),
        _build_accuracy_section(summary["models"]),
        _build_reply_section(summary),
        _build_diversity_section(summary["models"]),
    ]
    return [section for section in sections if section]


def _build_failure_section(models: Summary) -> Section | None:
    message = _("%(model)s failed on %(count)s rows. Its scores leave those out.")
    points = [
        message % {"model": name, "count": number(model["failed"])}
        for name, model in models.items()
        if model.get("failed")  # absent in runs of release 0.1.0
    ]
    return Section(_("Failed calls"), points=points) if points else None


def _build_accuracy_section(models: Summary) -> Section | None:
    def build_row(label: object, values: list[Any], text: Any) -> list[str] | None:
        return None if set(values) == {None} else [str(label), *map(text, values)]

    summaries = list(models.values())
    if not any(model["with_reference"] for model in summaries):
        return None
    rows = [
        build_row(_("Sentences with a reference"), [m["with_reference"] for m in summaries], number)
    ]
    for key, label in ACCURACIES.items():
        rows.append(build_row(label, [m[key] for m in summaries], lambda value: decimal(value, 3)))
    for key, label in EDITS.items():
        rows.append(build_row(label, [m["string_edits"][key] for m in summaries], number))
    return Section(
        _("Against the reference"),
        table=Table([_("Figure"), *models], list(filter(None, rows))),
        help=_(
            "An accuracy is 1 less the edits per reference token, averaged over sentences. "
            "It can be negative. A moved token costs two edits in the simple form and one in the "
            "generation form. The tree forms count within the parse, where a phrase moves as one."
        ),
    )


def _build_reply_section(summary: Summary) -> Section | None:
    if not summary["corpus"]:
        return None
    baselines, thresholds = summary["baselines"], summary["pass_marks"]
    rows: list[list[Cell | str]] = [
        [name, _format_result(model), *_iter_score_cells(model)]
        for name, model in summary["models"].items()
    ]
    shuffled = {n: m["shuffled"] for n, m in summary["models"].items() if m.get("shuffled")}
    for name, figures in shuffled.items():
        rows.append([_("%s, shuffled") % name, _("baseline"), *_iter_score_cells(figures)])
    for key, label in [
        ("real", _("Real replies")),
        ("misplaced", _("Misplaced replies")),
        ("scrambled", _("Scrambled replies")),
    ]:
        rows.append([label, _("baseline"), *_iter_score_cells(baselines[key])])
    return Section(
        _("Without a reference"),
        text=_(
            "Trained on %(corpus)s. A pass is a perplexity under %(perplexity)s and a correlation "
            "score over %(correlation)s."
        )
        % {
            "corpus": summary["corpus"]["name"],
            "perplexity": f"{thresholds['perplexity']:g}",
            "correlation": f"{thresholds['correlation_score']:g}",
        },
        points=[
            *_iter_warnings(summary["corpus"], baselines),
            *(
                _("%s passes on correlation even with its replies shuffled: raise that mark.")
                % name
                for name, figures in shuffled.items()
                if figures["passed"]["correlation_score"]
            ),
        ],
        table=Table(
            [_("Replies"), _("Result"), *map(str, REPLY_SCORES.values())], rows, text_column_count=2
        ),
        help=_(
            "Perplexity, per character, is low for fluent text. The correlation score is near 1 "
            "for a reply that fits its input. Both depend on the corpus, so read them against "
            "replies held out of it: as they were, after the wrong input (which perplexity cannot "
            "see), and with their words in random order. “Shuffled” gives a model’s own replies "
            "to the wrong inputs, which is harder to tell: that is the score to beat."
        ),
    )


def _format_result(model: Summary) -> str:
    return _("fail") if False in model["passed"].values() else _("pass")


def _iter_score_cells(figures: Summary) -> Iterator[Cell]:
    for key in REPLY_SCORES:
        if figures[key] is None:
            yield Cell(NO_VALUE)
        else:
            share = percent(figures["share_passing"][key], 0)
            yield Cell(decimal(figures[key]), note=_("%s pass") % share)


def _iter_warnings(corpus: Summary, baselines: Summary) -> Iterator[str]:
    real, misplaced, scrambled = (baselines[key] for key in ("real", "misplaced", "scrambled"))
    if corpus["sampled_lines"] < corpus["lines"]:
        sizes = {"sample": number(corpus["sampled_lines"]), "all": number(corpus["lines"])}
        yield _("Training took a random sample: %(sample)s of the corpus's %(all)s lines.") % sizes
    if corpus["held_out"] < MIN_HELD_OUT_COUNT:
        yield _("The corpus is small. Replies behind each baseline: %s.") % corpus["held_out"]
    if real["correlation_score"] - (misplaced["correlation_score"] or 1) < MIN_SCORE_GAP:
        yield _("The correlation score hardly tells real replies from misplaced ones here.")
    if False in real["passed"].values():
        yield _("Real replies fail too: the pass marks are too strict for this corpus.")
    if scrambled["passed"]["perplexity"]:
        yield _("Scrambled replies pass on perplexity: that mark is too loose for this corpus.")


def _build_diversity_section(models: Summary) -> Section:
    rows, warnings = [], []
    for name, model in models.items():
        diversity = model["diversity"]
        shares = [diversity[key] for key in ("distinct_replies", "distinct_1", "distinct_2")]
        commonest = Truncator(diversity["commonest_reply"]).chars(60) or _("empty reply")
        rows.append([name, commonest, *map(percent, [diversity["commonest_share"], *shares])])
        if diversity["commonest_share"] > MAX_COMMONEST_SHARE and model["sentences"] > 1:
            warnings.append(_("Most of %s is one stock reply, which can fool the scores.") % name)
    columns = [_("Replies"), _("Commonest reply"), _("Its share"), _("Distinct replies")]
    return Section(
        _("Diversity"),
        points=warnings,
        table=Table(
            [*columns, _("Distinct tokens"), _("Distinct token pairs")], rows, text_column_count=2
        ),
        help=_("These shares fall as replies add up, so compare only sets of about one size."),
    )
