from tests.support import audit, users
from tests.support.site import Site


def test_pages_load_and_labels_save_while_30_mb_import():
    with Site() as site:
        log = users.write_log(site.directory / "large.csv", 700_000)
        assert log.stat().st_size > 30_000_000
        [annotator] = audit.start_labelling(site, 1, pause=0.02)
        engineer = site.create_client("engineer")
        job = users.upload_log(engineer, log, "large")
        before = len(annotator.saved_markers)
        assert engineer.get("/").is_success
        assert users.wait_for_job(engineer, job) == "done"
        assert len(annotator.saved_markers) > before
        users.join_threads([annotator])
        state = audit.read_stored_state(site)
    assert not annotator.errors
    assert not audit.count_lost_answers(state, annotator.saved_markers)
    assert len(state["markers"]) + len(state["answered_check_ids"]) == len(annotator.saved_markers)
    assert state["logs"]["large"] == 700_000
