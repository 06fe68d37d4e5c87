"""Annotators save while a 20,000-item study is created, labelled by file, reused and deleted.

python -m benchmarks.bulk_writes [sqlite|postgresql]

One annotator saves in another study throughout, and a second in the large study during the imports.
"""

import sys
from functools import partial

from tests.support import audit, latency
from tests.support.users import submit_form, upload_file, wait_for_job, write_log

ITEM_COUNT, RATER_COUNT = 20_000, 5


def write_labels(path, answers):
    with path.open("w") as file:
        file.write("row,annotator,x_correct,y_correct,in_scope\n")
        for row in range(1, ITEM_COUNT + 1):
            # Where X and Y are equal in `write_log`, both take the answer for Y.
            cells = answers if row % 3 == 1 else ",".join([answers.split(",")[1]] * 2)
            file.writelines(f"{row},rater{n},{cells},yes\n" for n in range(RATER_COUNT))
    return path


def run_scenario(table, database, site):
    for name in ("large", "other"):
        path = write_log(site.directory / f"{name}.csv", ITEM_COUNT)
        site.run_command("import_log", path, "--name", name, "--project", name)
    site.create_users("ann", "eve", role="admin")
    ann, eve = site.create_client("ann"), site.create_client("eve")
    labels = write_labels(site.directory / "labels.csv", "yes,no")
    corrections = write_labels(site.directory / "corrections.csv", "no,yes")

    def measure(label, function, *arguments, **clients_by_study):
        operation, clients = partial(function, *arguments), {"other": ann} | clients_by_study
        latency.measure_latency(table, f"{database}: {label}", operation, clients)

    def create_study(name, log="large"):
        fields = {"name": name, "kind": "release", "size": "all", "raters": RATER_COUNT + 1}
        submit_form(eve, f"logs/{log}/new-study/", **fields)

    def upload_corrections():
        assert wait_for_job(eve, upload_file(eve, "studies/large/import/", corrections)) == "done"

    def withdraw_all():
        assert eve.post("projects/large/tracking/withdraw/").is_redirect

    def delete(path):
        assert eve.post(f"{path}/delete/").is_redirect

    create_study("other", log="other")
    measure("create the study", create_study, "large")
    label = f"import {ITEM_COUNT * RATER_COUNT:,} labels"
    measure(label, site.run_command, "import_labels", "large", labels, large=eve)
    measure("replace them all, by upload", upload_corrections, large=eve)
    measure("create a study that reuses them", create_study, "reusing")
    measure("back up", site.run_command, "backup", site.directory / "backup.zip", large=eve)
    measure("withdraw them all from reuse", withdraw_all, reusing=ann)
    measure("delete the reusing study", delete, "studies/reusing")
    measure("delete the project", delete, "projects/large")


def main(*databases):
    table = audit.ResultTable()
    for database, site in latency.iterate_sites(databases):
        run_scenario(table, database, site)
    table.exit()


if __name__ == "__main__":
    main(*sys.argv[1:])
