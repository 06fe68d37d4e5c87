"""Completes a study on the shape of deploy/compose.yaml, run as plain processes on loopback."""

import os
import secrets
import ssl
import subprocess
from contextlib import ExitStack, contextmanager

import httpx

from tests.support import audit, users, workflow
from tests.support.postgres import Postgres
from tests.support.site import ROOT, Site, get_free_port, wait_until


@contextmanager
def terminate_on_exit(process):
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def start_seaweedfs(directory, port, keys):
    ports = [
        f"-{part}.port{kind}={get_free_port()}"
        for part in ("master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports += [f"-s3.port={port}", f"-s3.port.grpc={get_free_port()}", "-s3.port.iceberg=0"]
    options = "-s3 -ip=127.0.0.1 -master.telemetry=false -volume.preStopSeconds=0"
    options += " -volume.max=0 -master.volumeSizeLimitMB=1024"
    (directory / "s3").mkdir()
    with (directory / "s3.log").open("w") as log:
        command = ["weed", "server", f"-dir={directory / 's3'}", *options.split(), *ports]
        return subprocess.Popen(
            command, env=os.environ | keys, cwd=directory, stdout=log, stderr=log
        )


def start_nginx(directory, port, web_ports):
    """With the shipped configuration, changed only in its addresses and paths."""
    certificate = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem "
        "-subj /CN=evalsite -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(certificate.split(), cwd=directory, capture_output=True, check=True)
    site = (ROOT / "deploy/nginx.conf").read_text().replace("/etc/evalsite", str(directory))
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
    for number, web_port in enumerate(web_ports, 1):
        site = site.replace(f"web{number}:8000", f"127.0.0.1:{web_port}")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (directory / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {paths} {site} }}"
    )
    return subprocess.Popen(["nginx", "-p", directory, "-c", "nginx.conf", "-e", "nginx.log"])


def main():
    port, s3_port = get_free_port(), get_free_port()
    url, s3_url = f"https://127.0.0.1:{port}/eval/", f"http://127.0.0.1:{s3_port}"
    keys = {"AWS_ACCESS_KEY_ID": "evalsite", "AWS_SECRET_ACCESS_KEY": secrets.token_hex()}
    settings = keys | {
        "AWS_EC2_METADATA_DISABLED": "true",
        "EVALSITE_URL": url,
        "EVALSITE_SECRET_KEY": secrets.token_hex(),
        "EVALSITE_S3_BUCKET": "evalsite",
        "EVALSITE_S3_URL": s3_url,
        "EVALSITE_LOG_LEVEL": "debug",
    }
    table = audit.ResultTable()
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres())
        machines = [
            stack.enter_context(Site(serve=False, DATABASE_URL=database, **settings))
            for database in (postgres.url, "", "")
        ]
        worker, *webs = machines
        directory = worker.directory
        stack.enter_context(terminate_on_exit(start_seaweedfs(directory, s3_port, keys)))
        wait_until(lambda: httpx.get(s3_url, trust_env=False), "SeaweedFS")
        stack.enter_context(terminate_on_exit(worker.spawn("worker")))
        for web in webs:
            web.env["DATABASE_URL"] = worker.env["DATABASE_URL"]
            web.start("--no-worker")
        stack.enter_context(
            terminate_on_exit(start_nginx(directory, port, [web.port for web in webs]))
        )
        tls = ssl.create_default_context(cafile=directory / "certificate.pem")
        wait_until(lambda: httpx.get(f"{url}health/", verify=tls, trust_env=False), "nginx")

        worker.create_users("engineer", role="admin", projects=["bot"])
        worker.create_users("annotator1", "annotator2")
        admin, *annotators = (
            worker.create_client(name, verify=tls)
            for name in ("engineer", "annotator1", "annotator2")
        )
        workflow.complete_study(worker, admin, annotators)
        saves = [web.output.count("POST '/eval/studies/release/label/' 200") for web in webs]
        table.add_row("Study", f"complete; saves per web server: {saves}", "both", all(saves))
        table.add_row("Links", f"{len(users.crawl_site(admin))} addresses load, all under /eval/")
        local = sum((machine.home / "files").exists() for machine in machines)
        table.add_row("Files", f"{local} machines keep files of their own", "0", not local)
        status = httpx.get(f"{s3_url}/evalsite/", trust_env=False).status_code
        table.add_row(
            "Files", f"the bucket answers {status} without the keys", "403", status == 403
        )

        report = worker.run_command("report", "release", "--format", "json")
        worker.run_command("backup", directory / "backup.zip")
        small = stack.enter_context(Site(serve=False, DATABASE_URL=""))
        small.run_command("restore", directory / "backup.zip")
        small.run_command("backup", directory / "backup.zip")
        settings["EVALSITE_S3_BUCKET"] = "second"
        large = stack.enter_context(Site(serve=False, DATABASE_URL=postgres.url, **settings))
        large.run_command("restore", directory / "backup.zip")
        same = all(
            copy.run_command("report", "release", "--format", "json") == report
            and audit.read_stored_state(copy)["logs"]
            == {"march": 90_000, "settled": workflow.SETTLED_ROW_COUNT}
            for copy in (small, large)
        )
        table.add_row("Backup", "restored to SQLite and a directory, and back", "same report", same)

        webs[0].stop()
        alive = all(admin.get("logs/march/rows/").is_success for _ in range(4))
        table.add_row("One web server stopped", "pages still load", "no error", alive)
    table.exit()


if __name__ == "__main__":
    main()
