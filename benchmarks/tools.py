"""Evalsite, Potato and Label Studio behind one interface, each given the same pairwise task.

A tool is a context manager. `load_file` takes a CSV of id, query, x and y, and `sign_in_annotator`
signs a user in and returns a function that saves a tie and fetches the next item, or raises.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import httpx

from tests.support.site import PASSWORD, Site, get_free_port, wait_until
from tests.support.users import find_assignment_id

TOKEN = "0123456789" * 4


class Evalsite:
    name = "Evalsite"
    query = ".query"
    keys = ("2",)

    def __init__(self):
        self.site = Site(serve=False)
        self.url, self.directory = self.site.url, self.site.directory

    def __enter__(self):
        self.site.create_users(*(f"user{number}" for number in range(10)), projects=("default",))
        code = "print(Token.issue(User.objects.create_superuser('admin'), 'benchmark'))"
        self.headers = {"Authorization": f"Bearer {self.site.run_python(code)}"}
        return self

    def __exit__(self, *error):
        self.site.__exit__()

    def start(self):
        self.site.start()
        self.process = self.site.process

    def load_file(self, path, rows, raters):
        """A study is a sample of 200 rows, unless a team is to work through the whole log."""
        study = {"name": "s", "log": "log", "kind": "preference", "raters": raters}
        study["size"] = "all" if raters > 1 or rows <= 200 else 200
        options = {"headers": self.headers, "timeout": 900, "trust_env": False}
        with httpx.Client(base_url=f"{self.url}/api/", **options) as api, path.open("rb") as file:
            job = api.post("logs", data={"name": "log"}, files={"file": file}).json()
            wait_until(lambda: api.get(f"jobs/{job['id']}").json()["is_over"], "the import")
            api.post("studies", json=study).raise_for_status()

    def sign_in_annotator(self, number):
        client = self.client = self.site.create_client(f"user{number}")
        shown = client.get("/studies/s/label/")

        def save_judgement():
            nonlocal shown
            answer = {"assignment": find_assignment_id(shown.text), "better": "2"}
            reply = client.post("/studies/s/label/", data=answer, headers={"HX-Request": "true"})
            shown = reply.raise_for_status()

        return save_judgement

    def open_queue(self, page):
        page.goto(f"{self.url}/studies/s/label/")

    def count_labels_per_item(self):
        code = "print(list(Judgement.objects.current().values_list('item', flat=True)))"
        return Counter(json.loads(self.site.run_python(code)))


class Peer:
    """A program from an environment of its own, on loopback."""

    environment = {}

    def __init__(self, program):
        self.program, self.process = program, None
        self.directory, self.port = Path(tempfile.mkdtemp(prefix="peer-")), get_free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.directory)

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    def spawn(self, ready_at, *arguments):
        self.process = subprocess.Popen(
            [self.program, *map(str, arguments)],
            cwd=self.directory,
            env=os.environ | self.environment | {"LABEL_STUDIO_BASE_DATA_DIR": str(self.directory)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        with self.connect() as client:
            wait_until(lambda: client.get(ready_at).is_success, self.name, 600)

    def connect(self, **headers):
        # Their development servers stall about 40 ms a request on a connection that is kept open.
        headers["Connection"] = "close"
        options = {"timeout": 900, "trust_env": False, "follow_redirects": True}
        return httpx.Client(base_url=self.url, headers=headers, **options)


class Potato(Peer):
    name = "Potato"
    query = "#instance-text"
    keys = ("0", "ArrowRight")

    def start(self):
        (self.directory / "empty.csv").write_text("id,query,x,y\n1,q,x,y\n")
        self.load_file(self.directory / "empty.csv", 1, 1)

    def load_file(self, path, rows, raters):
        """It reads its data at start-up."""
        self.stop()
        text = path.read_text().replace("id,query,x,y", "id,query,left,right", 1)
        (self.directory / "data.csv").write_text(text)
        scheme = {"annotation_type": "pairwise", "name": "gsb", "description": "Which is better?"}
        config = {
            "annotation_task_name": "gsb",
            "task_dir": ".",
            "output_annotation_dir": "out",
            "data_files": ["data.csv"],
            "item_properties": {"id_key": "id", "text_key": "query"},
            "user_config": {"allow_all_users": True},
            "num_annotators_per_item": raters,
            "max_annotations_per_user": -1,  # or each user is handed the whole log at sign-in
            "annotation_schemes": [scheme | {"items_key": "pair", "allow_tie": True}],
        }
        (self.directory / "config.yaml").write_text(json.dumps(config))
        self.spawn("/", "start", "config.yaml", "--host", "127.0.0.1", "-p", self.port)

    def sign_in_annotator(self, number):
        client = self.client = self.connect()
        client.post("/register", data={"email": f"user{number}", "pass": PASSWORD})
        shown = client.get("/annotate")

        def save_judgement():
            nonlocal shown
            if not shown.is_success:
                shown = client.get("/annotate")
            field = re.search(r'<input[^>]*id="instance_id"[^>]*>', shown.raise_for_status().text)
            item = {"instance_id": re.search(r'value="([^"]*)"', field[0])[1]}
            answer = item | {"annotations": {"gsb:selection": "tie"}}
            client.post("/updateinstance", json=answer).raise_for_status()
            shown = client.post("/annotate", json=item | {"action": "next_instance"})
            shown.raise_for_status()

        return save_judgement

    def open_queue(self, page):
        page.goto(f"{self.url}/annotate")

    def count_labels_per_item(self):
        states = (
            json.loads(path.read_text()) for path in self.directory.glob("out/*/user_state.json")
        )
        labelled = (state["instance_id_to_label_to_value"] for state in states)
        return Counter(item for labels in labelled for item in labels if labels[item])


class LabelStudio(Peer):
    name = "Label Studio"
    query = ".lsf-richtext__line"
    keys = ("2", "Control+Enter")
    environment = {
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "FEATURE_FLAGS_OFFLINE": "true",
    }

    def __enter__(self):
        self.start()  # the first start, which builds the database, is not the one to time
        self.stop()
        return self

    def start(self):
        admin = ["--username", "admin@example.com", "--password", PASSWORD, "--user-token", TOKEN]
        server_options = [
            "--internal-host",
            "127.0.0.1",
            "-p",
            self.port,
            "--data-dir",
            self.directory,
        ]
        self.spawn(
            "/user/login/",
            "start",
            "--no-browser",
            "--enable-legacy-api-token",
            *admin,
            *server_options,
        )

    def load_file(self, path, rows, raters):
        texts = "".join(f'<Text name="{name}" value="${name}"/>' for name in ("query", "x", "y"))
        choices = "".join(
            f'<Choice value="{value}" hotkey="{key}"/>'
            for key, value in enumerate(("left", "same", "right"), 1)
        )
        view = f'<View>{texts}<Choices name="gsb" toName="query">{choices}</Choices></View>'
        project = {"title": "pairs", "label_config": view, "maximum_annotations": raters}
        with self.connect(Authorization=f"Token {TOKEN}") as admin, path.open("rb") as file:
            self.project = (
                admin.post("/api/projects/", json=project).raise_for_status().json()["id"]
            )
            admin.post(
                f"/api/projects/{self.project}/import", files={"file": file}
            ).raise_for_status()

    def sign_in_annotator(self, number):
        client = self.client = self.connect()
        client.get("/user/signup/")
        user = {"email": f"user{number}@example.com", "password": PASSWORD}
        client.post(
            "/user/signup/", data=user | {"csrfmiddlewaretoken": client.cookies["csrftoken"]}
        )
        tie = {"from_name": "gsb", "to_name": "query", "type": "choices"}
        tie["value"] = {"choices": ["same"]}

        def fetch_next_task():
            url = f"/api/dm/actions?id=next_task&project={self.project}"
            return client.post(url, json={"project": str(self.project)}).raise_for_status().json()

        task = fetch_next_task()

        def save_judgement():
            nonlocal task
            saving, task = task or fetch_next_task(), None
            url = f"/api/tasks/{saving['id']}/annotations?project={self.project}"
            client.post(url, json={"result": [tie]}).raise_for_status()
            task = fetch_next_task()

        return save_judgement

    def open_queue(self, page):
        page.route("**/heidi-tips*", lambda route: route.abort())  # the server would call GitHub
        page.goto(f"{self.url}/projects/{self.project}/data")
        page.get_by_text("Label All Tasks").click()

    def count_labels_per_item(self):
        with closing(sqlite3.connect(self.directory / "label_studio.sqlite3")) as database:
            return Counter(
                task for (task,) in database.execute("SELECT task_id FROM task_completion")
            )
