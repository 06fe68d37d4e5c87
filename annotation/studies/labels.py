"""Reads a labels file into judgements: all of it, or nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from django.contrib.auth.hashers import make_password
from django.utils.translation import gettext as _

from annotation.logs.readers.tables import read_records
from annotation.studies.bulk import record_judgements
from annotation.studies.locking import validate_open
from annotation.studies.models import Judgement, Source, Study
from annotation.studies.models.item import CONTENT_FIELDS
from annotation.studies.questions.answers import Answers, merge_answers
from annotation.studies.questions.cells import COLUMN_ALIASES, LabelCells, fold_text
from annotation.studies.selectors import get_item_ids_by_row
from evalsite.accounts.models import MAX_USERNAME_LENGTH, User
from evalsite.core.errors import InputError
from evalsite.core.progress import Progress, ignore_progress

MAX_LINE_COUNT = 1_000_000
DETAIL_COLUMNS = ["final", "comment", "item", "time", "seconds", "source", "left_out", "excluded"]
KEPT_SOURCES = {source.value: source for source in (Source.SIMULATED, Source.CARRIED)}

type Line = tuple[int, Mapping[str, str]]  # its number, for messages, and its cells by column


@dataclass(frozen=True)
class ImportCounts:
    added: int
    replaced: int
    unchanged: int
    outside_sample: int
    unanswered: int
    left_out: int

    def __str__(self) -> str:
        return _(
            "Judgements: %(added)d added, %(replaced)d replaced, %(unchanged)d unchanged. "
            "Lines skipped: %(outside_sample)d outside the sample, %(unanswered)d with no answer, "
            "%(left_out)d left out or excluded."
        ) % vars(self)


@dataclass
class Label:
    line_number: int
    answers: Answers
    username: str
    comment: str
    source: Source


def get_label_columns(study: Study) -> list[str]:
    return ["row", "annotator", *study.questionnaire.columns]


def read_lines(study: Study, path: Path, extra_columns: Sequence[str] = ()) -> Iterator[Line]:
    """Read a labels file, giving its columns their standard names."""
    columns = [*get_label_columns(study), *study.questionnaire.optional_columns]
    columns += [*DETAIL_COLUMNS, *extra_columns]
    aliases = {
        alias: column
        for column in columns
        for alias in COLUMN_ALIASES.get(column, ())
        if alias not in columns
    }
    records = read_records(path, expected_columns=[*aliases, *columns], limit=MAX_LINE_COUNT + 1)
    if len(records) > MAX_LINE_COUNT:
        raise InputError(
            _("A labels file holds at most %(most)s lines. Import it in parts.")
            % {"most": f"{MAX_LINE_COUNT:,}"}
        )
    for number, cells in records:
        yield number, {aliases[name]: cells[name] for name in aliases.keys() & cells.keys()} | cells


def import_labels(study: Study, path: Path, progress: Progress = ignore_progress) -> ImportCounts:
    return add_labels(study, read_lines(study, path), progress)


def add_labels(
    study: Study, lines: Iterable[Line], progress: Progress = ignore_progress
) -> ImportCounts:
    validate_open(study)
    collector = LabelCollector(study)
    line_counts: Counter[str] = Counter()
    for number, cells in lines:
        try:
            line_counts[collector.add_line(number, LabelCells(cells))] += 1
        except InputError as error:
            raise create_line_error(number, error) from error
    if line_counts["unanswered"] == line_counts.total():
        raise InputError(
            _("No line has an answer. This study's labels have the columns: %(columns)s.")
            % {"columns": ", ".join(get_label_columns(study))}
        )
    outcomes = record_judgements(study, collector.build_judgements(), progress)
    return ImportCounts(
        added=outcomes["added"],
        replaced=outcomes["replaced"],
        unchanged=outcomes["unchanged"],
        outside_sample=line_counts["outside_sample"],
        unanswered=line_counts["unanswered"],
        left_out=line_counts["left_out"],
    )


def create_line_error(line_number: int, error: InputError) -> InputError:
    return InputError(_("Line %(line)d: %(problem)s") % {"line": line_number, "problem": error})


class LabelCollector:
    """Validates lines, and writes nothing. Lines about the same judgement must agree."""

    def __init__(self, study: Study) -> None:
        self.study, self.questionnaire = study, study.questionnaire
        self.items = study.items.defer(*CONTENT_FIELDS).in_bulk()
        self.item_ids_by_row = get_item_ids_by_row(study)
        self.user_ids = dict(User.objects.values_list("username", "pk"))
        self.usernames = {fold_text(name): name for name in self.user_ids}
        # By item id and username; None for the final judgement
        self.labels: dict[tuple[int, str | None], Label] = {}

    def add_line(self, line_number: int, cells: LabelCells) -> str:
        """Return "accepted", or the field of `ImportCounts` under which the line is skipped."""
        row_number = cells.get_row_number(self.study.log.row_count)
        if not (given := self.questionnaire.read_cells(cells)):
            return "unanswered"
        if row_number not in self.item_ids_by_row:
            return "outside_sample"
        if cells.get_boolean("left_out") or cells.get_boolean("excluded"):
            return "left_out"  # it did not count in the study that exported it
        item = self.items[self.item_ids_by_row[row_number]]
        answers, username = self.questionnaire.validate(item, given), self._read_username(cells)
        source = KEPT_SOURCES.get(cells.get_text("source"), Source.IMPORTED)
        label = Label(line_number, answers, username, cells.get_text("comment"), source)
        key = item.pk, None if cells.get_boolean("final") else username
        first = self.labels.setdefault(key, label)
        if first.answers != answers:
            merged = merge_answers(first.answers, answers)
            if merged != merge_answers(answers, first.answers):
                raise InputError(
                    _("It contradicts line %(line)d, on the same item.")
                    % {"line": first.line_number}
                )
            first.answers = merged
        return "accepted"

    def build_judgements(self) -> list[Judgement]:
        """Creates the annotators that are unknown."""
        usernames = {label.username for label in self.labels.values()}
        if unknown := usernames - self.user_ids.keys():
            users = [User(username=name, password=make_password(None)) for name in sorted(unknown)]
            User.objects.bulk_create(users, ignore_conflicts=True)  # another import may add them
            self.user_ids = dict(User.objects.values_list("username", "pk"))
        judgements = [
            Judgement(
                item=self.items[item_id],
                user_id=self.user_ids[label.username],
                final=voter is None,
                answers=label.answers,
                comment=label.comment.replace("\0", ""),
                source=label.source,
            )
            for (item_id, voter), label in self.labels.items()
        ]
        if self.questionnaire.has_line_per_model:
            self._keep_other_models(judgements)
        return judgements

    def _keep_other_models(self, judgements: list[Judgement]) -> None:
        """A file that grades only some models leaves a person's other grades as they were."""
        by_key = {judgement.unique_key: judgement for judgement in judgements}
        stored = Judgement.objects.current_in(self.study)
        for earlier in stored.only("item", "user", "final", "answers"):
            if judgement := by_key.get(earlier.unique_key):
                judgement.answers = merge_answers(earlier.answers, judgement.answers)

    def _read_username(self, cells: LabelCells) -> str:
        """“Ann” and “ann” are one rater, or her labels would count twice."""
        name = " ".join(User.normalize_username(cells.get_required_text("annotator")).split())
        if len(name) > MAX_USERNAME_LENGTH or "\0" in name:
            raise InputError(
                _("Column “annotator” must be a name of at most %(limit)d characters.")
                % {"limit": MAX_USERNAME_LENGTH}
            )
        return name if name in self.user_ids else self.usernames.setdefault(fold_text(name), name)
