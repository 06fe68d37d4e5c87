import time

from evalsite.jobs.runner import JobResult


def run_forever(progress):
    print("Working for ever", flush=True)
    while True:
        time.sleep(1)


def finish_immediately(progress):
    return JobResult("/done/")


def clean_up_forever():
    print("Cleaning up for ever", flush=True)
    time.sleep(3600)
