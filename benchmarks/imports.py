"""Imports large logs beside pandas, then samples, browses, searches, exports and replays them.

python -m benchmarks.imports [SHAPE]... [--large] [--directory DIRECTORY]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.log_shapes import LARGE_SHAPES, SHAPES, TextGenerator, write_shape
from tests.support.endpoint import Server, respond_as_chat
from tests.support.site import Site, get_process_tree

PAGES = {
    "Overview, first time": "",
    "Rows": "rows/",
    "Last page": "rows/?page=99999999",
    "Rows that differ": "rows/?show=differing&page=100",
    "Search": "rows/?text=Address+send",  # no match in the logs of replies
    "Search with many matches": "rows/?text=et",
    "One row": "rows/100/",
}
PANDAS_CALLS = {".csv": "read_csv(sys.argv[1])", ".jsonl": "read_json(sys.argv[1], lines=True)"}
REPLAY_SIZE = 5000


def measure_process(site, *command):
    """Return the seconds, CPU seconds and peak megabytes of a process, start-up included."""
    start = time.perf_counter()
    with (site.directory / "stderr").open("w+") as stderr:
        process = subprocess.Popen(
            [*map(str, command)], env=site.env, stdout=subprocess.DEVNULL, stderr=stderr
        )
        _pid, process.returncode, usage = os.wait4(process.pid, 0)
        stderr.seek(0)
        assert process.returncode == 0, f"{command} failed: {stderr.read()}"
    memory = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, memory


def get_peak_server_memory(site):
    """Return the megabytes of the server's largest process. It needs Linux."""
    paths = (Path(f"/proc/{pid}/status") for pid in get_process_tree(site.process.pid))
    peaks = [re.search(r"VmHWM:\s+(\d+)", path.read_text()) for path in paths if path.exists()]
    return max((int(peak[1]) / 1e3 for peak in peaks if peak), default=0)


def measure_page(client, url):
    """Return the seconds of each request, as a search continues in further ones, and the size."""
    durations = []
    while True:
        start = time.perf_counter()
        response = client.get(url).raise_for_status()
        durations.append(time.perf_counter() - start)
        if "Searching:" not in response.text:
            return durations, len(response.content)


def measure_shape(path, endpoint_url):
    """Yield a step's name, seconds, CPU seconds, peak megabytes and a remark."""
    with Site() as site:

        def measure_command(*arguments):
            return measure_process(site, *site.command, *arguments)

        seconds, *usage = measure_command("import_log", path, "--name", "log")
        stored_size = sum(file.stat().st_size for file in site.home.rglob("*.parquet"))
        yield "Import", seconds, *usage, f"{stored_size / 1e6:.0f} MB of Parquet"
        if path.name in SHAPES:
            code = f"import pandas, sys; pandas.{PANDAS_CALLS[path.suffix]}"
            baseline = measure_process(site, sys.executable, "-c", code, path)
            yield "pandas", *baseline, f"the import takes {seconds / baseline[0]:.2f} times as long"

        kind = "tracking" if path.name.startswith("chats") else "release"
        studies = sorted(
            measure_command("create_study", f"s{n}", "--log=log", f"--kind={kind}", f"--seed={n}")
            for n in range(5)
        )
        yield "`create_study`", *studies[2], f"median of five, at most {studies[-1][0]:.2f} s"

        site.create_users("ann", role="engineer")
        client = site.create_client("ann")
        for name, address in PAGES.items():
            durations, size = measure_page(client, f"/logs/log/{address}")
            remark = f"{size // 1000} kB"
            if len(durations) > 1:
                remark += (
                    f"; the slowest of {len(durations)} requests, {sum(durations):.1f} s in all"
                )
            yield name, max(durations), None, get_peak_server_memory(site), remark

        yield "`export log`", *measure_command("export", "log", "log", "--format", "jsonl"), ""

        options = ["--kind=openai", "--chat-model=mock", "--url", endpoint_url, "--concurrency", 8]
        site.run_command("add_endpoint", "z", *options)
        options = ["--endpoint", "z", "--name", "replayed", "--size", REPLAY_SIZE]
        yield "`replay`", *measure_command("replay", "log", *options), f"{REPLAY_SIZE:,} rows"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", choices=SHAPES | LARGE_SHAPES, metavar="SHAPE")
    parser.add_argument("--large", action="store_true", help=", ".join(LARGE_SHAPES))
    parser.add_argument("--directory", type=Path, help="Keep the generated files here")
    options = parser.parse_args()
    text = TextGenerator()

    def respond(request):
        server.requests.clear()  # a child's peak memory starts at this process's
        return respond_as_chat(request, content=text.generate_reply(2, 20))

    with Server(respond) as server, tempfile.TemporaryDirectory() as directory:
        for shape in options.shapes or (LARGE_SHAPES if options.large else SHAPES):
            path = Path(options.directory or directory, shape)
            if not path.exists():
                write_shape(path)
            print(f"\n| {shape}, {path.stat().st_size / 1e6:,.0f} MB | Time | CPU | Memory | |")
            print("|---|--:|--:|--:|---|")
            for name, seconds, cpu_seconds, memory, remark in measure_shape(path, server.url):
                cpu = f"{cpu_seconds:.2f} s" if cpu_seconds else ""
                print(
                    f"| {name} | {seconds:.2f} s | {cpu} | {memory:.0f} MB | {remark} |", flush=True
                )
            if not options.directory:
                path.unlink()


if __name__ == "__main__":
    main()
