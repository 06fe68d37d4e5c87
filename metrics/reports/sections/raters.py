"""The sections on agreement and on each rater. All are under Details."""

from collections.abc import Iterator
from statistics import fmean

from django.urls import reverse
from django.utils.translation import gettext as _

from annotation.studies.questions.answers import Preference
from evalsite.core.tags import NO_VALUE, decimal, number, percent
from metrics.reports.document import Cell, Section, Table
from metrics.reports.figures.raters import GOOD_AGREEMENT, LOW_AGREEMENT, QuestionAgreement, Raters
from metrics.reports.formatting import format_difference, format_gsb
from metrics.reports.links import get_cases_url
from metrics.reports.report import Report

MAX_PAIR_COUNT = 30
NamedAgreements = list[tuple[str, QuestionAgreement]]


def build_sections(report: Report, raters: Raters) -> Iterator[Section]:
    if not raters.people:
        return
    candidates = (_("Preference"), raters.preference), (_("Correctness"), raters.correctness)
    main_agreements = [(name, agreement) for name, agreement in candidates if agreement]
    yield _build_agreement(report, raters, [*main_agreements, *raters.dimensions.items()])
    if len(raters.people) > 1:
        yield _build_each_rater(report, raters, main_agreements)
    if main_agreements:
        yield _build_pairs(main_agreements)


def _build_agreement(report: Report, raters: Raters, agreements: NamedAgreements) -> Section:
    if not agreements:
        text = _("No item has two raters, so agreement is not known.")
        return Section(_("Agreement"), text, is_detail=True)
    disputed_url = reverse("queue:review", args=[report.study_name], query={"show": "disputed"})
    rows: list[list[Cell | str]] = [
        [
            name,
            _format_by_label(agreement),
            number(agreement.overall.item_count),
            Cell(percent(agreement.overall.raw), disputed_url),
            decimal(agreement.overall.alpha),
            decimal(agreement.overall.ac1),
        ]
        for name, agreement in agreements
    ]
    columns = [_("Question"), _("By label"), _("Compared"), _("Raw"), "Alpha", "AC1"]
    return Section(
        _("Agreement"),
        _describe_strength(raters.strength),
        table=Table(columns, rows, text_column_count=2),
        help=_(
            "Raw: how often two raters give the same label. By label: the same, once one of them "
            "has given that label. Krippendorff's alpha and Gwet's AC1 discount chance: 1 is "
            "perfect and 0 is guessing. Where one label dominates, go by AC1."
        ),
        is_detail=True,
    )


def _describe_strength(strength: float | None) -> str:
    if strength is None:
        return _("Too few items have two raters to say how well they agree.")
    if strength < LOW_AGREEMENT:
        return _("Agreement is too low to trust the result.")
    if strength < GOOD_AGREEMENT:
        return _("Agreement is moderate: read the disputed items before relying on a close result.")
    return _("The raters agree well.")


def _format_by_label(agreement: QuestionAgreement) -> str:
    names = {**dict(Preference.choices), "correct": _("correct"), "wrong": _("wrong")}
    shares = agreement.overall.by_label
    return ", ".join(f"{name} {percent(shares[k], 0)}" for k, name in names.items() if k in shares)


def _build_pairs(agreements: NamedAgreements) -> Section:
    rows = [
        [" · ".join(pair.names), name, number(pair.item_count), decimal(pair.kappa)]
        for name, agreement in agreements
        for pair in agreement.pairs[:MAX_PAIR_COUNT]
    ]
    columns = [_("Raters"), _("Question"), _("Compared"), "Kappa"]
    return Section(
        _("Pairs of raters"),
        table=Table(columns, rows, text_column_count=2),
        help=_("Cohen's kappa: agreement beyond chance, on what both of them judged."),
        is_detail=True,
    )


def _build_each_rater(report: Report, raters: Raters, agreements: NamedAgreements) -> Section:
    people = raters.people
    shares = {
        _("Agrees: %(question)s") % {"question": name}: [
            agreement.match_rates.get(person.name) for person in people
        ]
        for name, agreement in agreements
    }
    for index, model in enumerate(report.models if report.traffic else ()):
        accuracies = [person.accuracies[index] for person in people]
        for heading, rates in (
            (_("Precision of %(model)s"), [accuracy.precision for accuracy in accuracies]),
            (_("Recall of %(model)s"), [accuracy.recall for accuracy in accuracies]),
        ):
            shares[heading % {"model": model}] = [rate.value if rate else None for rate in rates]
    columns = [_("Rater"), _("Items"), *shares]
    rows: list[list[Cell | str]] = [
        [
            person.name,
            Cell(
                number(person.item_count),
                get_cases_url(report.study_name, "judged", rater=person.pk),
            ),
            *(percent(values[index]) for values in shares.values()),
        ]
        for index, person in enumerate(people)
    ]
    average: list[Cell | str] = [_("Average"), number(fmean(p.item_count for p in people))]
    average += [percent(_average_known(values)) for values in shares.values()]
    if report.comparison:
        columns += ["G : S : B", _("Net GSB")]
        nets = [person.gsb.net if person.gsb else None for person in people]
        for row, person, net in zip(rows, people, nets, strict=True):
            row += [format_gsb(person.gsb) if person.gsb else NO_VALUE, format_difference(net)]
        average += [NO_VALUE, format_difference(_average_known(nets))]
    return Section(
        _("Each rater"),
        table=Table(columns, [*rows, average]),
        help=_(
            "Each figure rests on that person's votes alone, so it also reflects which items they "
            "saw. Agrees: how often another rater of the same item gave the same label."
        ),
        is_detail=True,
    )


def _average_known(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
