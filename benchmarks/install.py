"""Installs the last commit outside the checkout, as a wheel and by git URL, and uses each."""

import subprocess
import tempfile
import venv
from pathlib import Path

from tests.support import audit, users, workflow
from tests.support.site import ROOT, Site


def list_files(*directories):
    command = ["git", "ls-tree", "-r", "--name-only", "HEAD", *directories]
    return subprocess.check_output(command, cwd=ROOT, text=True).splitlines()


def check_installation(table, run, directory):
    assets = list_files("templates", "static", "locale")
    listed = list_files("evalsite", "annotation", "metrics") + [f"evalsite/{n}" for n in assets]
    [packages] = directory.glob("venv/lib/*/site-packages")
    missing = [name for name in listed if not (packages / name).exists()]
    table.add_row(run, f"{len(listed)} files, missing: {missing}", "none missing", not missing)
    with Site(command=[directory / "venv/bin/evalsite"], DATABASE_URL="", PYTHONPATH="") as site:
        site.create_users("engineer", role="admin", projects=["bot"])
        site.create_users("annotator")
        admin = site.create_client("engineer")
        workflow.complete_study(site, admin, [site.create_client("annotator")])
        table.add_row(run, f"a study completed, and {len(users.crawl_site(admin))} addresses load")
        chinese = "修改密码" in admin.get("account/", headers={"Accept-Language": "zh"}).text
        table.add_row(run, "a page asked for in Chinese", "translated", chinese)


def main():
    table = audit.ResultTable()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        venv.create(directory / "venv", with_pip=True)

        def run_pip(*arguments):
            options = ["--quiet", "--disable-pip-version-check"]
            subprocess.run(
                [directory / "venv/bin/pip", *options, *arguments], cwd=directory, check=True
            )

        commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
        source = f"git+{ROOT.as_uri()}@{commit}"
        run_pip("wheel", "--no-deps", source)
        # No extras, so that a module which only the test tools bring shows up as missing.
        run_pip("install", "--no-compile", "-c", ROOT / "constraints.txt", *directory.glob("*.whl"))
        check_installation(table, "Wheel", directory)
        run_pip("install", "--no-deps", "--force-reinstall", source)
        check_installation(table, "Git URL", directory)
    table.exit()


if __name__ == "__main__":
    main()
