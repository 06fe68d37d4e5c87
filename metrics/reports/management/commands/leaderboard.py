from argparse import ArgumentParser
from typing import Any

from annotation.logs.models import Log
from evalsite.core import commands
from evalsite.core.json_output import dump_json
from metrics.reports.document import render_text
from metrics.reports.leaderboard import build_leaderboard, serialize_leaderboard
from metrics.reports.sections.leaderboard import build_section


class Command(commands.Command):
    help = "Rank the candidates that a log's studies compared with a baseline."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("log")
        parser.add_argument("--format", choices=["text", "json"], default="text")

    def handle(self, *args: Any, **options: Any) -> str:
        log = Log.get_by_name(options["log"])
        rankings = build_leaderboard(log)
        if not rankings:
            self.write_note(f"No study of the log “{log.name}” compares two models.")
        if options["format"] == "json":
            return dump_json(serialize_leaderboard(rankings))
        return render_text(f"Leaderboard: {log.name}", map(build_section, rankings))
