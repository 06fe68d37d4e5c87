"""The commands and writing requests that `benchmarks.everything` times.

Each run uses new names, so it can be repeated on a kept site.
"""

import re
import time
from statistics import median

from benchmarks.timing import time_call
from tests.support.endpoint import Server, respond_as_chat, respond_as_judge
from tests.support.site import Site
from tests.support.users import find_assignment_id, wait_for_job

ANSWER_COUNT = 10
CHANGED_URLS = [
    "/studies/release/report/",
    "/api/studies/release/gate",
    "/studies/release/review/",
    "/studies/release/causes/",
    "/projects/main/",
    "/projects/main/workload/",
    "/projects/main/cases/",
    "/projects/main/cases/?study=*",
]
COMMANDS = """
export log large --format jsonl > log.jsonl
import_log ./log.jsonl --name imported-{run} --project project-2
create_study study-{run} --log release --kind release --size all --reuse none {setup}
export sample release
export labels release > labels.csv
export results release
export bad_cases release
export bad_cases main
export training main
export workload main
import_labels study-{run} ./labels.csv
create_study reusing-{run} --log release --kind release {setup}
import_predictions study-{run} ./predictions.csv --judge recorded
choose_judge study-{run} --judge recorded
report release
report release --by country
leaderboard release
trend main
add_member main member-{run} --role reviewer
add_endpoint chat-{run} --kind openai --url {url} --chat-model mock --concurrency 16
replay large --endpoint chat-{run} --name replay-{run} --size 200
judge preference --endpoint chat-{run} --pool-size 100
remove_endpoint chat-{run}
backup ./backup.zip
"""
COMMANDS_BY_OUTPUT_TYPE = {
    "parse": "intent_test large\nexport_folds ./train.csv\ncross_validate ./train.csv",
    "reply": "score_text --log week-0\nexport training main --format chat",
}
SETUP_OPTIONS = {
    "parse": "",
    "reply": "--dimension tone --veto safety "
    "--tag made-up --tag incomplete --tag wrong-tool --tag too-long",
}


def respond(request):
    return (respond_as_judge if "response_format" in request.body else respond_as_chat)(request)


def write_inputs(site, scale):
    rows = range(1, 2000 * scale + 1)
    predictions = "".join(f"{row},yes,yes,yes,same,same,same\n" for row in rows)
    (site.directory / "predictions.csv").write_text(
        f"row,x_correct,y_correct,in_scope,preference,tone,safety\n{predictions}"
    )
    phrases = (f"topic{row % 30} phrase {row},intent_{row % 30}\n" for row in range(300 * scale))
    (site.directory / "train.csv").write_text("text,intent\n" + "".join(phrases))


def time_commands(site, output_type, scale):
    write_inputs(site, scale)
    with Server(respond) as server:
        values = {"run": int(time.time()), "url": server.url, "setup": SETUP_OPTIONS[output_type]}
        for template in (COMMANDS + COMMANDS_BY_OUTPUT_TYPE[output_type]).strip().splitlines():
            line, _, filename = template.format(**values).partition(" > ")
            arguments = line.replace("./", f"{site.directory}/").split()
            start = time.perf_counter()
            output = site.run_command(*arguments)
            name = re.sub(r"-?\{\w+\}", "", template.partition(" > ")[0]).strip()
            yield f"`{name}`", time.perf_counter() - start, None
            if filename:
                (site.directory / filename).write_text(output)
    with Site(serve=False) as empty:
        yield (
            "`restore`",
            time_call(empty.run_command, "restore", site.directory / "backup.zip"),
            None,
        )
        yield "`demo`", time_call(empty.run_command, "demo"), None


def time_actions(site, client):
    yield from time_answers(site.create_client("rater-0"), client)
    yield from time_forms(site, client)


def time_answers(annotator, engineer):
    """Answers in the queue, and final judgements in the review of the largest study."""
    url = "/studies/open/label/"
    page, durations = annotator.get(url), []
    for _ in range(ANSWER_COUNT):
        page = post_answer(annotator, url, page, assignment=find_assignment_id(page.text))
        durations.append(page.elapsed.total_seconds())
    yield "Save and next", durations[0], median(durations[1:])
    durations = [settle_dispute(engineer).elapsed.total_seconds() for _ in range(ANSWER_COUNT)]
    yield "Settle a dispute", durations[0], median(durations[1:])


def settle_dispute(engineer):
    disputes = engineer.get("/studies/release/review/?show=disputed").text
    url = re.search(r"/studies/release/items/\d+/", disputes)[0]
    return post_answer(engineer, url, engineer.get(url))


def time_views_after_changes(client):
    """Each request follows a new final judgement in the largest study."""
    for url in CHANGED_URLS:
        durations = []
        for _ in range(6):
            settle_dispute(client)
            durations.append(client.get(url).raise_for_status().elapsed.total_seconds())
        yield url, durations[0], median(durations[1:])


def post_answer(client, url, page, **fields):
    """Chooses the first key of every step on `page`."""
    keys = dict.fromkeys(re.findall(r'<fieldset name="([^"]+)"', page.text), 1)
    return client.post(url, data=keys | fields, headers={"HX-Request": "true"}).raise_for_status()


def time_forms(site, client):
    """The forms and API calls that write. Those that start a job are timed to their response."""
    run = int(time.time())
    write_inputs(site, 1)
    train_set, predictions = site.directory / "train.csv", site.directory / "predictions.csv"
    log_file = client.get("/logs/week-1/export/?format=jsonl").raise_for_status().content
    item_id = re.search(r'name="items" value="(\d+)"', client.get("/projects/main/cases/").text)[1]
    label = {"row": 1, "annotator": "lead", "correct": False, "in_scope": True}
    study = {
        "name": f"api-{run}",
        "log": "week-1",
        "kind": "tracking",
        "size": "all",
        "reuse": "none",
    }
    signed_study = {"name": f"signed-{run}", "log": "release", "kind": "release", "size": 100}
    log_fields = {"name": f"api-{run}", "project": "project-2"}
    log_files = {"file": ("log.jsonl", log_file)}
    requests = [
        ("POST", "/projects/main/cases/triage/", {"data": {"items": item_id, "state": "open"}}),
        ("POST", "/projects/main/cases/corrected/", {"data": {"name": f"set-{run}"}}),
        ("POST", "/projects/main/tracking/", {"data": {"interval_days": 7}}),
        (
            "POST",
            "/projects/main/text-scores/",
            {
                "data": {"perplexity": 99, "correlation_score": 0.4},
                "files": {"generated": ("replies.txt", train_set.read_bytes())},
            },
        ),
        (
            "POST",
            "/projects/main/train-sets/",
            {
                "data": {"folds": 5, "seed": 0},
                "files": {"file": ("train.csv", train_set.read_bytes())},
            },
        ),
        ("POST", "/api/projects", {"json": {"name": f"project-{run}"}}),
        ("POST", "/api/logs", {"data": log_fields, "files": log_files}),
        ("POST", "/api/studies", {"json": study}),
        ("POST", f"/api/studies/api-{run}/labels", {"json": {"labels": [label]}}),
        (
            "POST",
            "/api/studies/open/predictions-file",
            {
                "data": {"judge": f"judge-{run}"},
                "files": {
                    "file": ("p.csv", "".join(predictions.read_text().splitlines(True)[:201]))
                },
            },
        ),
        ("PUT", "/api/studies/open/assisting-judge", {"json": {"judge": None}}),
        ("DELETE", f"/api/studies/open/judges/judge-{run}", {}),
        ("PUT", "/api/projects/main/members/rater-5", {"json": {"role": "annotator"}}),
        ("POST", f"/studies/api-{run}/delete/", {}),
        ("POST", "/upload/", {"data": {"project": "project-2"}, "files": log_files}),
        ("POST", "/api/studies", {"json": signed_study}),
        ("POST", f"/studies/signed-{run}/report/", {"data": {"decision": "hold", "note": "No."}}),
    ]
    for method, url, options in requests:
        response = client.request(method, url, **options)
        is_accepted = response.is_success if url.startswith("/api/") else response.is_redirect
        assert is_accepted, (url, response.text)
        yield f"{method} {url.replace(f'-{run}', '')}", response.elapsed.total_seconds(), None
        if response.has_redirect_location:
            wait_for_job(client, response.url.join(response.headers["Location"]))
