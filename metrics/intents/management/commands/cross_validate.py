from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.logs.models import Log
from evalsite.core import commands
from evalsite.core.json_output import dump_json
from metrics.intents.terms import format_merged_names_note
from metrics.intents.train_sets import DEFAULT_FOLD_COUNT, read_train_set
lazy from metrics.intents import train_log
lazy from metrics.intents.baseline import run_baseline
lazy from metrics.intents.results import Results, evaluate_log, evaluate_train_set


class Command(commands.Command):
    help = "Cross-validate a train set. Uses a built-in baseline, or your own scores with --log."

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("train_file", nargs="?", type=Path, help="a table, or Rasa NLU YAML")
        source.add_argument("--log", help="instead, a log with a fold column")
        parser.add_argument("--folds", type=int, default=DEFAULT_FOLD_COUNT, metavar="K")
        parser.add_argument("--seed", type=int, default=0, metavar="S")
        parser.add_argument("--threshold", type=float, metavar="T", help="for the outcome tables")
        parser.add_argument("--format", choices=["text", "json"], default="text")
        parser.add_argument("--errors", action="store_true", help="list each error in the text")

    def handle(self, *args: Any, **options: Any) -> None:
        results: Results
        if path := options["train_file"]:
            examples = read_train_set(path, fold_count=options["folds"], seed=options["seed"])
            predictions = run_baseline(examples, self.report_progress)
            results = evaluate_train_set(
                path.stem, examples, predictions, threshold=options["threshold"]
            )
            figures = results.to_json()
            if results.merged and options["format"] == "json":  # the text has it among its notes
                self.write_note(format_merged_names_note(results.merged))
        else:
            results = evaluate_log(Log.get_by_name(options["log"]), threshold=options["threshold"])
            figures = results.folds_to_json()
        if options["format"] == "json":
            self.stdout.write(dump_json(figures))
        else:
            self.stdout.write(train_log.render_text(results, with_errors=options["errors"]))
