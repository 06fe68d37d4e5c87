"""A real `evalsite serve` on data of its own, for benchmarks and tests.

    with Site() as site:
        site.run_command("import_log", path, "--name", "march")
        site.create_users("ann", role="engineer")
        site.create_client("ann").get("/")

With DATABASE_URL set, each site makes a database of its own on that PostgreSQL server.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import httpx

ROOT = Path(__file__).absolute().parents[2]
SHARED_DIRECTORY = ROOT.parent / "shared"  # public data sets; may be absent
PASSWORD = "correct horse battery"


def get_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, description, timeout=120):
    """Returns the condition's first true value. A refused connection counts as false."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError(f"Waited {timeout} s for {description}")


def get_parent_pids():
    """The parent of each living process."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,state="], text=True)
    rows = map(str.split, table.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def get_process_tree(pid, parents=None):
    """A process and all that descend from it."""
    parents = parents or get_parent_pids()
    return {pid}.union(
        *(get_process_tree(child, parents) for child in parents if parents[child] == pid)
    )


def sign_in(url, username, **options):
    """A client that is signed in, sends the CSRF header and follows no redirects."""
    client = httpx.Client(base_url=url, timeout=120, trust_env=False, **options)
    client.headers["Origin"] = "{0.scheme}://{0.netloc}".format(urlsplit(url))
    client.get("/login/").raise_for_status()
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
    response = client.post("/login/", data={"username": username, "password": PASSWORD})
    assert response.is_redirect, f"{username} cannot sign in: {response.status_code}"
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
    return client


class Site:
    """`settings` are environment variables. `Site(serve=False)` is for commands alone."""

    def __init__(self, *, serve=True, command=(sys.executable, ROOT / "manage.py"), **settings):
        self.serve = serve
        self.command = command
        self.directory = Path(tempfile.mkdtemp(prefix="evalsite-site-"))
        self.home = Path(settings.get("EVALSITE_HOME", self.directory / "home"))
        self.port = get_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self.clients = []
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("EVALSITE_", "DJANGO_"))
        } | {"EVALSITE_HOME": str(self.home), **settings}
        self.postgres = self.env.get("DATABASE_URL")
        self.database = f"site_{uuid4().hex}"
        if self.postgres:
            self._execute_on_server(f"CREATE DATABASE {self.database}")
            self.env["DATABASE_URL"] = urlsplit(self.postgres)._replace(path=self.database).geturl()

    def __enter__(self):
        try:
            if self.serve:
                self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        for client in self.clients:
            client.close()
        self.stop()
        shutil.rmtree(self.directory, ignore_errors=True)
        if self.postgres:
            self._execute_on_server(f"DROP DATABASE {self.database} WITH (FORCE)")

    def _execute_on_server(self, statement):
        import psycopg

        with psycopg.connect(self.postgres, autocommit=True) as connection:
            connection.execute(statement)

    def spawn(self, *arguments):
        """Starts a command and leaves it running. What it prints goes to `output`."""
        with (self.directory / "output").open("a") as output:
            return subprocess.Popen(
                [*self.command, *map(str, arguments)],
                env=self.env,
                cwd=self.directory,
                stdout=output,
                stderr=output,
            )

    @property
    def output(self):
        return (self.directory / "output").read_text()

    def start(self, *options):
        self.process = self.spawn("serve", "--bind", f"127.0.0.1:{self.port}", *options)
        with httpx.Client(trust_env=False) as client:

            def is_healthy():
                assert self.process.poll() is None, self.output
                return client.get(f"{self.url}/health/").is_success

            wait_until(is_healthy, "the server")

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    def try_command(self, *arguments):
        """Returns the finished process, whatever its exit status."""
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True)

    def run_command(self, *arguments):
        """Runs a command, which must succeed, and returns its standard output."""
        result = self.try_command(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def run_python(self, code):
        """Runs code on the site's data, with every model imported, and returns what it prints."""
        return self.run_command("shell", "--verbosity", "0", "--command", code).strip()

    def create_users(self, *usernames, role="annotator", projects=()):
        """The users join every existing project, and `projects`, which this creates."""
        site_role = {"engineer": 2, "admin": 3}.get(role, 1)
        project_role = {"annotator": 1, "reviewer": 2}.get(role, 3)
        self.run_python(
            "from django.contrib.auth.hashers import make_password\n"
            f"password = make_password({PASSWORD!r})\n"
            f"for name in {projects!r}:\n"
            "    Project.objects.get_or_create(name=name)\n"
            f"for name in {usernames!r}:\n"
            f"    user = User.objects.create(username=name, password=password, role={site_role})\n"
            "    for project in Project.objects.all():\n"
            f"        project.memberships.create(user=user, role={project_role})"
        )

    def create_client(self, username, **options):
        self.clients.append(sign_in(self.env.get("EVALSITE_URL", self.url), username, **options))
        return self.clients[-1]

    def add_token(self, client, username):
        """Lets `client` call the API as this user."""
        user = f"User.objects.get(username={username!r})"
        token = self.run_python(f"print(Token.issue({user}, 'benchmark'))")
        client.headers["Authorization"] = f"Bearer {token}"
