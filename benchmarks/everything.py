"""Times every page, command and API call on sites with a year of use.

    python -m benchmarks.everything [--output-type parse|reply] [--scale 1|10] [--part PART]...

By default it builds four sites in turn: short parses and long replies, each at the usual size and
at ten times that. With --directory they are kept there, and a later run skips the building.
"""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

from benchmarks.operations import time_actions, time_commands, time_views_after_changes
from benchmarks.timing import time_call, time_request
from tests.support.site import Site

PAGE_TARGETS = {1: 0.1, 10: 0.5}  # seconds, by scale
PARTS = ["commands", "actions", "pages", "downloads", "api", "changes"]
DOWNLOAD = re.compile(r"/export|/download/|/original/|/folds/|\.<slug:format>|/predictions$")
# The first study or log that has the page is used.
STUDIES = ["release", "preference", "open", "rating"]
LOGS = ["large", "release"]
EXPORT_NAMES = {
    "studies": ["sample", "labels", "results", "bad_cases"],
    "projects": ["bad_cases", "training", "dictionary", "workload"],
}
EXTRA_PAGES = [
    "/projects/main/cases/?study=*",
    "/projects/main/cases/?study=release",
    "/studies/week-0/report/",
    "/studies/rating/report/",
    "/studies/preference/report/",
    "/studies/release/report/?by=country",
    "/studies/release/report/cases/?show=bad",
    "/studies/open/label/",
    "/logs/week-0/regression/",
    "/logs/large/rows/?q=eta",
]


def open_site(directory, output_type, scale):
    home = Path(directory) / f"{output_type}-{scale}"
    site = Site(serve=False, EVALSITE_HOME=str(home))
    if not (marker := home / "complete").exists():
        code = f"from benchmarks.year_site import fill_site; fill_site({output_type!r}, {scale})"
        seconds = time_call(site.run_python, code)
        marker.touch()
        print(f"Built {home.name} in {seconds:.0f} s.", file=sys.stderr)
    return site


def iter_urls(route, ids):
    """Yield the URLs that a route can stand for. `ids` has a value by preceding path segment."""
    match = re.search(r"([\w.-]+)[/.](<[\w:]+>|\{\w+\})", route)
    if not match:
        yield route
        return
    values = {"projects": ["main"], "studies": STUDIES, "logs": LOGS, "bad-cases": ["csv"]}
    for value in values.get(match[1]) or ids.get(match[1], []):
        yield from iter_urls(f"{route[: match.start(2)]}{value}{route[match.end(2) :]}", ids)


def expand_export_names(routes):
    for route in routes:
        names = EXPORT_NAMES.get(route.removeprefix("/api").split("/")[1], [])
        expanded = [re.sub(r"(?<=/export/)(<[\w:]+>|\{\w+\})", name, route) for name in names]
        yield from dict.fromkeys(expanded or [route])


def time_routes(client, routes, ids, repeat_count):
    """A route that no URL of this site answers with 200 is listed on standard error."""
    for route in routes:
        statuses = []
        for url in iter_urls(route, ids):
            response, first, warm = time_request(client, url, repeat_count)
            assert response.status_code < 500, url
            statuses.append(response.status_code)
            if response.is_success:
                yield url, first, warm
                break
        else:
            if 405 not in statuses:
                print(f"Not measured: {route} {statuses}", file=sys.stderr)


def measure_site(site, output_type, scale, parts):
    """Yield the part, a name, and the seconds of the first call and of later ones."""
    if "commands" in parts:
        yield from (("commands", *row) for row in time_commands(site, output_type, scale))
    if parts == ["commands"]:
        return
    site.start()
    client = site.create_client("lead")
    site.add_token(client, "lead")
    if "actions" in parts:
        yield from (("actions", *row) for row in time_actions(site, client))
    description = json.loads(
        site.run_python("from benchmarks.year_site import describe_site; describe_site()")
    )
    paths = client.get("/api/openapi.json").raise_for_status().json()["paths"]
    api_routes = [path for path, operations in paths.items() if "get" in operations]
    page_routes = [route for route in description["routes"] if route not in paths]
    routes = {
        "pages": [route for route in page_routes if not DOWNLOAD.search(route)] + EXTRA_PAGES,
        "downloads": expand_export_names(filter(DOWNLOAD.search, page_routes + api_routes)),
        "api": [route for route in api_routes if not DOWNLOAD.search(route)],
    }
    for part in filter(routes.get, parts):
        repeat_count = 0 if part == "downloads" else 5
        rows = time_routes(client, routes[part], description["ids"], repeat_count)
        yield from ((part, *row) for row in rows)
    if "changes" in parts:
        yield from (("changes", *row) for row in time_views_after_changes(client))


def print_table(output_type, scale, rows):
    rows = [print(*row, file=sys.stderr) or row for row in rows]  # progress
    print(f"\n## {output_type}, scale {scale}\n")
    print("| Part | Slowest first | First, ms | Later, ms | Over target |\n|---|---|--:|--:|---|")
    for part, name, first, warm in sorted(rows, key=lambda row: (row[0], -(row[3] or row[2]))):
        later = f"{warm * 1000:,.0f}" if warm else ""
        is_over = part in ("pages", "api", "changes") and warm > PAGE_TARGETS[scale]
        print(
            f"| {part} | {name} | {first * 1000:,.0f} | {later} | {'yes' * is_over} |", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output-type", choices=["parse", "reply"], action="append")
    parser.add_argument("--scale", type=int, choices=PAGE_TARGETS, action="append")
    parser.add_argument("--part", choices=[*PARTS, "build"], action="append")
    parser.add_argument("--directory", type=Path)
    options = parser.parse_args()
    for scale in options.scale or PAGE_TARGETS:
        for output_type in options.output_type or ["parse", "reply"]:
            with (
                tempfile.TemporaryDirectory() as temporary,
                open_site(options.directory or temporary, output_type, scale) as site,
            ):
                if options.part != ["build"]:
                    rows = measure_site(site, output_type, scale, options.part or PARTS)
                    print_table(output_type, scale, rows)


if __name__ == "__main__":
    main()
