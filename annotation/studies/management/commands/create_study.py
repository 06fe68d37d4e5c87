from argparse import ArgumentParser
from datetime import date
from pathlib import Path
from typing import Any

from annotation.logs.models import Log
from annotation.studies.creation import store_plans
from annotation.studies.members import get_shortage_message, get_users_by_name
from annotation.studies.planning import (
    DEFAULT_SIZE,
    DEFAULT_TOP_K,
    StudyOptions,
    open_plans,
    parse_conditions,
    parse_size,
)
from annotation.studies.presets import Kind
from annotation.studies.workload import get_notes, get_summary
from evalsite.core import commands
lazy from annotation.logs.readers.tables import read_text

DEFINITION = "NAME[=DESCRIPTION]"


class Command(commands.Command):
    help = "Draw a sample of a log for people to judge."

    def add_arguments(self, parser: ArgumentParser) -> None:
        def add_list(option: str, metavar: str, help_text: str) -> None:
            parser.add_argument(
                option, action="append", default=[], metavar=metavar, help=help_text
            )

        add = parser.add_argument
        add("study", help="the new study's name")
        add("--log", required=True)
        add("--kind", required=True, choices=Kind.values)
        add_list("--model", "NAME", "X first; with several candidates, each gets a study")
        add("--size", default=str(DEFAULT_SIZE), metavar="N|all")
        add("--raters", type=int, metavar="K", help="people per item; default 1, for ratings 3")
        add("--seed", type=int, help="default: from the log's checksum")
        add("--since", type=date.fromisoformat, metavar="YYYY-MM-DD", help="the first day")
        add("--until", type=date.fromisoformat, metavar="YYYY-MM-DD", help="the last day")
        add_list("--where", "COL=VALUE", "sample only the rows with this metadata")
        add_list("--scale", "NAME[:LOW-HIGH][=DESCRIPTION]", "or NAME:GRADE=DESCRIPTION")
        add_list("--dimension", DEFINITION, "a further point to compare X and Y on")
        add_list("--veto", DEFINITION, "a dimension on which Y must not lose")
        add_list("--tag", DEFINITION, "a reason for a wrong or worse output")
        add_list("--show", "COL", "metadata that annotators see; default: none")
        add("--top-k", type=int, metavar="K", help=f"results per list; default {DEFAULT_TOP_K}")
        add("--reuse", choices=["auto", "none"], default="auto", help="other studies' judgements")
        add_list("--member", "NAME", "default: everyone in the project")
        add("--guidelines", type=Path, metavar="FILE", help="Markdown")

    def handle(self, **options: Any) -> None:
        log = Log.get_by_name(options["log"])
        study_options = StudyOptions(
            **{key: options[key] for key in ("kind", "raters", "seed", "since", "until", "top_k")},
            model_names=options["model"],
            size=parse_size(options["size"]),
            where=parse_conditions(options["where"]),
            scales=options["scale"],
            dimensions=options["dimension"],
            vetoes=options["veto"],
            tags=options["tag"],
            shown_columns=options["show"],
            reuse=options["reuse"] == "auto",
            members=get_users_by_name(log.project_id, options["member"]),
            guidelines=read_text(options["guidelines"]) if options["guidelines"] else "",
        )
        with open_plans(log, study_options) as plans:
            summaries = [get_summary(plan) for plan in plans]
            studies = store_plans(plans, options["study"], user=None)
        for note in filter(None, [*get_notes(plans), get_shortage_message(studies[0])]):
            self.write_note(note)
        for study, summary in zip(studies, summaries, strict=True):
            candidate = f" for {study.model_names[1]}" if len(studies) > 1 else ""
            self.stdout.write(f"Created {study.name}{candidate}. {summary}")
