"""Fifty annotators label without a pause during million-row imports, a judge run and a backup.

python -m benchmarks.crowd [sqlite|postgresql]
"""

import statistics
import sys
import time

from tests.support import audit, features, latency, users
from tests.support.site import Site

ANNOTATOR_COUNT, DURATION_SECONDS, ROW_COUNT = 50, 60, 1_000_000


def run_scenario(table, scenario, site):
    log = users.write_log(site.directory / "large.csv", ROW_COUNT)
    annotators = audit.start_labelling(site, ANNOTATOR_COUNT)
    started = time.monotonic()
    engineer, outcomes = site.create_client("engineer"), []
    before = audit.get_saved_markers(annotators)
    judge_job = features.start_judge(site, "assisted")
    backup = site.spawn("backup", site.directory / "backup.zip")
    while time.monotonic() - started < DURATION_SECONDS:
        outcomes.append(
            users.wait_for_job(engineer, users.upload_log(engineer, log, f"log{len(outcomes)}"))
        )
    users.join_threads(annotators)
    elapsed = time.monotonic() - started

    seconds = [each for annotator in annotators for each in annotator.durations]
    percentiles = statistics.quantiles(seconds, n=100)
    table.add_row(
        scenario,
        f"{len(seconds) / elapsed:.0f} judgements/s for {elapsed:.0f} s; median "
        f"{percentiles[49] * 1000:.0f} ms, p99 {percentiles[98] * 1000:.0f} ms, "
        f"worst {max(seconds):.1f} s",
    )
    errors = sum(len(annotator.errors) for annotator in annotators)
    table.add_row(scenario, f"{errors} failed requests", "0", not errors)
    outcome = users.wait_for_job(engineer, judge_job)
    table.add_row(scenario, f"judge run: {outcome}", "done", outcome == "done")
    state = audit.read_stored_state(site)
    audit.check_judgements(table, scenario, state, annotators)
    complete_count = list(state["logs"].values()).count(ROW_COUNT)
    table.add_row(
        scenario,
        f"{complete_count} of {len(outcomes)} million-row logs whole",
        "all",
        complete_count == len(outcomes),
    )

    assert backup.wait() == 0, site.output
    with Site(serve=False, DATABASE_URL=site.postgres) as copy:
        copy.run_command("restore", site.directory / "backup.zip")
        restored = audit.read_stored_state(copy)
    table.add_row(
        scenario,
        f"backup of {len(restored['markers']):,} judgements: {restored['miscounted']} miscounted",
        "0, and none missing",
        not (audit.count_lost_answers(restored, before) or restored["miscounted"]),
    )


def main(*databases):
    table = audit.ResultTable()
    for database, site in latency.iterate_sites(databases):
        with features.serve_judge_endpoint(site):
            run_scenario(table, database, site)
    table.exit()


if __name__ == "__main__":
    main(*sys.argv[1:])
