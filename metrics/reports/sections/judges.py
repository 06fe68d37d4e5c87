"""The report's sections on model judges."""

from collections import Counter
from collections.abc import Iterator, Sequence

from django.urls import reverse
from django.utils.translation import gettext as _

from annotation.studies.questions.answers import CORRECT, PREFERENCE
from evalsite.core.tags import NO_VALUE, decimal, number, percent
from metrics.reports.document import Cell, Section, Table
from metrics.reports.figures.judge_agreement import JudgeAgreement
from metrics.reports.figures.judges import AssistedFigure, JudgeFigures
from metrics.reports.formatting import format_change, format_points, format_rate, format_signed
from metrics.reports.report import Report
from metrics.stats.assisted import MIN_ITEM_COUNT

# The lower bounds of moderate and of substantial agreement (Landis and Koch, 1977).
MODERATE_KAPPA = 0.4
SUBSTANTIAL_KAPPA = 0.6


def build_sections(report: Report, judges: Sequence[JudgeFigures]) -> Iterator[Section]:
    yield from build_judge_sections(report.study_name, judges[0], is_complete=report.is_complete)
    if len(judges) > 1:
        yield build_comparison_section(report.study_name, judges)


def build_judge_sections(
    study_name: str, judge: JudgeFigures, *, is_complete: bool
) -> Iterator[Section]:
    points = [
        *_describe_early_readings(judge, is_complete),
        *_describe_assistance(judge),
        *_describe_biases(judge),
    ]
    yield Section(
        _("Model judge: %(name)s") % {"name": judge.name},
        get_trust_sentence(judge),
        points,
        table=_build_estimates_table(judge),
        help=_("Predictions are never votes. People's judgements correct the judge's bias."),
    )
    compared = [agreement for agreement in judge.agreements if agreement.row_count]
    if compared:
        yield _build_agreement_section(compared)
    if judge.disagreements:
        yield _build_disagreement_section(study_name, judge)
    yield from map(_build_confusion_section, compared)


def get_trust_sentence(judge: JudgeFigures) -> str:
    main = judge.agreements[0]
    parameters = {
        "name": judge.name,
        "rows": number(main.row_count),
        "raw": percent(main.raw, 0),
        "kappa": decimal(main.kappa),
        "people": percent(main.human_raw, 0),
    }
    if main.item_count < MIN_ITEM_COUNT:
        return _(
            "%(name)s is unchecked: people have judged only %(count)d of the items that it "
            "predicted, and at least %(limit)d are needed."
        ) % (parameters | {"count": main.item_count, "limit": MIN_ITEM_COUNT})
    kappa = main.kappa or 0
    if kappa < MODERATE_KAPPA:
        parameters["advice"] = _("do not rely on its own reading")
    elif kappa < SUBSTANTIAL_KAPPA:
        parameters["advice"] = _("it can assist people, but not replace them")
    else:
        parameters["advice"] = _("it is a good guide here, as long as people check a sample")
    if main.human_raw is None:
        sentence = _(
            "On %(rows)s rows, %(name)s agrees with people %(raw)s of the time (kappa %(kappa)s): "
            "%(advice)s."
        )
    else:
        sentence = _(
            "On %(rows)s rows, %(name)s agrees with people %(raw)s of the time (kappa %(kappa)s), "
            "against %(people)s between people: %(advice)s."
        )
    return sentence % parameters


def build_comparison_section(study_name: str, judges: Sequence[JudgeFigures]) -> Section:
    columns = [
        _("Judge"),
        _("Rows compared"),
        _("Agreement"),
        _("Kappa"),
        _("Bias"),
        _("Flips with the order"),
        _("Judgements saved"),
    ]
    rows: list[list[Cell | str]] = []
    for judge in judges:
        main, url = judge.agreements[0], reverse("reports:judge", args=[study_name, judge.pk])
        rows.append(
            [
                Cell(judge.name, url, _("assists") if judge.assists else ""),
                number(main.row_count),
                percent(main.raw),
                decimal(main.kappa),
                _format_bias(main),
                percent(judge.flip_rate),
                number(judge.saved_count),
            ]
        )
    return Section(
        _("Judges compared"),
        table=Table(columns, rows),
        help=_("All against the same human judgements. Only the judge that assists saves any."),
    )


def _describe_early_readings(judge: JudgeFigures, is_complete: bool) -> Iterator[str]:
    readings = [
        f"{label} {_format_predicted(judge, figure)}"
        for label, figure in _get_labelled_figures(judge)
        if figure.predicted is not None
    ]
    if readings and not is_complete:
        yield _("Early reading by the judge alone, unchecked: %(readings)s.") % {
            "readings": "; ".join(readings)
        }


def _describe_assistance(judge: JudgeFigures) -> Iterator[str]:
    if not (judge.net or judge.precisions):
        return
    if not judge.assists:
        yield _("It does not assist, so it changes no figure of the report.")
        return
    if judge.net:
        yield _("It assists: the verdict goes by the assisted interval of net GSB.")
    figure = judge.net or next(iter(judge.precisions.values()))
    if figure.saved_count:
        yield _(
            "It saved about %(count)s judgements: people alone would need that many more "
            "for an interval this narrow."
        ) % {"count": number(figure.saved_count)}
    elif figure.human and figure.pool_size <= judge.agreements[0].row_count:
        yield _(
            "It saves no judgements: that needs predictions on random rows "
            "beyond those that people judged."
        )
    elif judge.agreements[0].item_count >= MIN_ITEM_COUNT:
        yield _("It has saved no judgements.")


def _describe_biases(judge: JudgeFigures) -> Iterator[str]:
    if judge.flip_rate is not None:
        yield _("Its answer changes with the order of the outputs on %(share)s of rows.") % {
            "share": percent(judge.flip_rate)
        }
    if judge.longer_rate is not None:
        yield _(
            "When it has a preference, it is for the longer output in %(share)s of rows; "
            "people's is in %(people)s."
        ) % {"share": percent(judge.longer_rate), "people": percent(judge.human_longer_rate)}


def _get_labelled_figures(judge: JudgeFigures) -> list[tuple[str, AssistedFigure]]:
    precisions = [
        (_("Precision of %(model)s") % {"model": model}, figure)
        for model, figure in judge.precisions.items()
    ]
    return [(_("Net GSB"), judge.net), *precisions] if judge.net else precisions


def _format_predicted(judge: JudgeFigures, figure: AssistedFigure) -> str:
    return format_points(figure.predicted) if figure is judge.net else percent(figure.predicted)


def _build_estimates_table(judge: JudgeFigures) -> Table | None:
    rows: list[list[Cell | str]] = []
    for label, figure in _get_labelled_figures(judge):
        format_estimate = format_change if figure is judge.net else format_rate
        note = _("unchecked; %(count)s rows") % {"count": number(figure.pool_size)}
        predicted = Cell(_format_predicted(judge, figure), note=note if figure.pool_size else "")
        rows.append(
            [label, format_estimate(figure.human), format_estimate(figure.assisted), predicted]
        )
    assisted = _("Assisted") if judge.assists else _("If it assisted")
    columns = [_("Figure"), _("People alone"), assisted, _("Judge alone")]
    return Table(columns, rows) if rows else None


def _build_agreement_section(agreements: Sequence[JudgeAgreement]) -> Section:
    def format_agreement(raw: float | None, kappa: float | None) -> Cell:
        note = "" if kappa is None else _("kappa %(kappa)s") % {"kappa": decimal(kappa)}
        return Cell(percent(raw), note=note)

    columns = [_("Question"), _("Rows"), _("Judge and people"), _("Between people"), _("Bias")]
    rows: list[list[Cell | str]] = [
        [
            _get_question_label(agreement.question),
            number(agreement.row_count),
            format_agreement(agreement.raw, agreement.kappa),
            format_agreement(agreement.human_raw, agreement.human_kappa),
            _format_bias(agreement),
        ]
        for agreement in agreements
    ]
    return Section(
        _("The judge's agreement with people"),
        table=Table(columns, rows),
        help=_(
            "Bias is the judge's figure minus people's on the same rows. "
            "Above 0, it favours Y or is more lenient."
        ),
    )


def _build_confusion_section(agreement: JudgeAgreement) -> Section:
    labels = list(agreement.confusion)
    columns = [
        _("People"),
        *(_("Judge: %(label)s") % {"label": _translate_label(k)} for k in labels),
    ]
    rows = [
        [_translate_label(label), *(number(agreement.confusion[label][other]) for other in labels)]
        for label in labels
    ]
    return Section(
        _("The judge's confusion matrix: %(question)s")
        % {"question": _get_question_label(agreement.question)},
        table=Table(columns, rows),
        help=_("In rows. A row is split where people, or the two orders, disagree."),
        is_detail=True,
    )


def _build_disagreement_section(study_name: str, judge: JudgeFigures) -> Section:
    rows: list[list[Cell | str]] = [
        [
            Cell(entry.query, reverse("queue:item", args=[study_name, entry.item_id]), entry.model),
            _format_labels(entry.human_labels),
            _format_labels(list(dict.fromkeys(entry.predicted_labels))),
            entry.rationale or NO_VALUE,
        ]
        for entry in judge.disagreements
    ]
    counts = {"shown": len(rows), "count": number(judge.disagreement_count)}
    summary = _("The %(shown)d largest of %(count)s disagreements.") % counts
    help_text = _("In a rationale, the left output is X's and the right one Y's.")
    return Section(
        _("Where the judge and people disagree"),
        summary if len(rows) < judge.disagreement_count else "",
        table=Table([_("Query"), _("People"), _("Judge"), _("The judge's rationale")], rows, 4),
        help=help_text if judge.net and judge.flip_rate is not None else "",
    )


def _format_labels(labels: Sequence[str]) -> str:
    counts = Counter(map(_translate_label, labels))
    return ", ".join(
        f"{count}\xa0×\xa0{name}" if count > 1 else name for name, count in counts.items()
    )


def _format_bias(agreement: JudgeAgreement) -> str:
    if agreement.is_grade and agreement.bias is not None:
        return format_signed(agreement.bias, ".2f")
    return format_points(agreement.bias)


def _get_question_label(key: str) -> str:
    return {PREFERENCE: _("Preference"), CORRECT: _("Correctness")}.get(key, key)


def _translate_label(label: str) -> str:
    names = {"good": _("good"), "same": _("same"), "bad": _("bad")}
    return (names | {"correct": _("correct"), "wrong": _("wrong")}).get(label, label)
