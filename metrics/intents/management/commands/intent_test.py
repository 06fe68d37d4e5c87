from argparse import ArgumentParser
from typing import Any

from annotation.logs.models import Log
from evalsite.core import commands
from evalsite.core.json_output import dump_json
from evalsite.core.tables import FORMATS, write_table
lazy from metrics.intents import phrase_rows, train_log
lazy from metrics.intents.results import evaluate_log


class Command(commands.Command):
    help = "Test a log's models against its expected intents."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("log")
        parser.add_argument("--model", metavar="NAME", help="default: all, side by side")
        parser.add_argument("--threshold", type=float, metavar="T", help="default: the log's")
        parser.add_argument(
            "--format",
            choices=["text", "json", *FORMATS],
            default="text",
            help="the table formats have a line for each phrase",
        )
        parser.add_argument("--errors", action="store_true", help="list each error in the text")

    def handle(self, *args: Any, **options: Any) -> None:
        results = evaluate_log(
            Log.get_by_name(options["log"]), model=options["model"], threshold=options["threshold"]
        )
        if options["format"] == "text":
            self.stdout.write(train_log.render_text(results, with_errors=options["errors"]))
        elif options["format"] == "json":
            self.stdout.write(dump_json(results.to_json()))
        else:
            columns, rows = phrase_rows.build_phrase_table(
                results.phrases, results.report.threshold
            )
            with self.open_binary_output(options["format"]) as stream:
                write_table(stream, columns, rows, options["format"])
