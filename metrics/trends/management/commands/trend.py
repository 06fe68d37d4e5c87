from typing import Any

from django.core.management.base import CommandParser

from evalsite.core import commands
from evalsite.core.json_output import dump_json
from evalsite.projects.models import Project
from metrics.trends.selectors import get_tracking_studies, get_trend
from metrics.trends.text import render_trend_text


class Command(commands.Command):
    help = "Show a project's precision and recall over time."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", metavar="PROJECT")
        parser.add_argument("--format", choices=["text", "json"], default="text")

    def handle(self, *args: Any, **options: Any) -> str:
        project = Project.get_by_name(options["project"])
        points = get_trend(project)
        unfinished = get_tracking_studies(project).filter(finished=False)
        if names := list(unfinished.values_list("name", flat=True)):
            self.write_note(f"Not finished, so not in the trend: {', '.join(names)}")
        if options["format"] == "json":
            return dump_json([point.to_json() for point in points])
        return render_trend_text(project, points)
