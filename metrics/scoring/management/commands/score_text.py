import shutil
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from annotation.logs.models import Log
from annotation.studies.models import Study
from evalsite.core import commands
from evalsite.core.errors import InputError
from evalsite.core.json_output import dump_json
from evalsite.core.tables import FORMATS, write_table
from evalsite.projects.models import Project
from metrics.reports.document import render_text
from metrics.scoring.definitions import PassThresholds
from metrics.scoring.files import TextFile
from metrics.scoring.sections import build_score_sections
from metrics.scoring.selectors import has_replies
lazy from metrics.scoring import human_metric, human_metric_sections, replies, scorers, scores
lazy from metrics.scoring.scores import Scores
lazy from metrics.scoring.sentences import build_sentence_table, iter_texts


class Command(commands.Command):
    help = "Score generated text, with or without references."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("generated", nargs="?", type=Path, help="one sentence per line")
        add("--reference", type=Path, metavar="FILE", help="what each line should have been")
        add("--trees", type=Path, metavar="FILE", help="the references' parses, in CoNLL-U")
        add("--input", type=Path, metavar="FILE", help="what each line answers")
        add("--corpus", type=Path, metavar="FILE", help="dialogues to train on, the first time")
        add("--project", help="whose pages offer the trained scorer; default: the log's")
        add("--log", help="score this log's replies instead of a file")
        add("--study", help="score this rating study's log, and relate the scores to its ratings")
        add("--model", action="append", default=[], metavar="NAME", help="default: all")
        add("--ratings", metavar="NAME", help="the log's column of ratings, or the study's scale")
        add("--without", action="append", default=[], metavar="SCORE", help="do not relate it")
        add("--max-perplexity", type=float, default=PassThresholds.perplexity, metavar="P")
        add("--min-correlation", type=float, default=PassThresholds.correlation_score, metavar="C")
        add("--sentences", type=Path, metavar="FILE", help="write each one's scores here")
        add("--encoding", default="", help="of the files; default: detected")
        add("--format", choices=["text", "json"], default="text")

    def handle(self, **options: Any) -> None:
        _validate_options(options)

        def read_file(name: str) -> TextFile | None:
            path = options[name]
            return TextFile.read(path, encoding=options["encoding"]) if path else None

        ratings_source = None
        project = Project.get_by_name(options["project"]) if options["project"] else None
        if generated := read_file("generated"):
            texts = replies.load_file_replies(
                generated, read_file("reference"), read_file("trees"), read_file("input")
            )
        else:
            study = Study.get_by_name(options["study"]) if options["study"] else None
            log = study.log if study else Log.get_by_name(options["log"])
            project = project or log.project
            if study or options["ratings"]:
                ratings_source = human_metric.load_ratings(
                    study or log, options["ratings"], options["model"]
                )
            texts = replies.load_log_replies(
                log, options["model"] or (study.model_names if study else []), read_file("trees")
            )
            if not has_replies(log):
                self.write_note(
                    f"The log “{log.name}” has only intents, so their names are scored."
                )

        corpus = read_file("corpus")
        scorer = (
            scorers.get_or_train_scorer(corpus, project, self.report_progress) if corpus else None
        )
        del corpus  # it may be most of the memory
        thresholds = PassThresholds(options["max_perplexity"], options["min_correlation"])
        result = scores.compute_scores(texts, scorer, thresholds, self.report_progress)
        metric = (
            human_metric.compute_human_metric(ratings_source, result.columns, options["without"])
            if ratings_source
            else None
        )
        self.report_progress(1)
        if options["sentences"]:
            _write_sentences(options["sentences"], result)
        if options["format"] == "json":
            document = result.summary | {"human_metric": metric.to_json() if metric else None}
            self.stdout.write(dump_json(document))
        else:
            metric_sections = (
                human_metric_sections.build_human_metric_sections(metric) if metric else []
            )
            self.stdout.write(
                render_text("Text scores", build_score_sections(result.summary) + metric_sections)
            )


def _validate_options(options: dict[str, Any]) -> None:
    def count_given(*names: str) -> int:
        return sum(bool(options[name]) for name in names)

    if count_given("generated", "log", "study") != 1:
        raise InputError("Give one of: a file of generated text, --log or --study.")
    if count_given("generated") and count_given("model", "ratings"):
        raise InputError("--model and --ratings require --log or --study.")
    if count_given("log", "study") and count_given("reference", "input"):
        raise InputError("--reference and --input cannot be used with --log or --study.")
    if count_given("without") and not count_given("ratings", "study"):
        raise InputError("--without requires --ratings or --study.")
    if count_given("input") and not count_given("corpus"):
        raise InputError("--input requires --corpus.")
    if not 1 <= (value := options["max_perplexity"]) < float("inf"):
        raise InputError(f"--max-perplexity must be finite and at least 1; got {value:g}.")
    if not 0 <= (value := options["min_correlation"]) <= 1:
        raise InputError(f"--min-correlation must be from 0 to 1; got {value:g}.")
    if (path := options["sentences"]) and path.suffix.lower()[1:] not in FORMATS:
        raise InputError(f"--sentences must end in one of {', '.join(FORMATS)}; got {path.name}.")


def _write_sentences(path: Path, scores: Scores) -> None:
    columns, rows = build_sentence_table(scores.columns, iter_texts(scores))
    try:
        with TemporaryFile() as table:  # `path` stays unchanged if a cell does not fit a workbook
            write_table(table, columns, rows, path.suffix.lower()[1:])
            table.seek(0)
            with path.open("wb") as file:
                shutil.copyfileobj(table, file)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
