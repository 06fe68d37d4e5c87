import pytest
from django.core.management import CommandError

from annotation.studies.models import Judgement
from annotation.studies.services import set_item_excluded
from evalsite.core.errors import InputError
from metrics.reports.models import SignOff
from metrics.reports.services import sign_off


@pytest.mark.parametrize(
    ("row_counts", "decision", "message"),
    [
        ({"fixed": 30, "right": 30}, "hold", "large change"),
        ({"rejected": 40, "declined": 10, "right": 500}, "ship", "trade-off"),
        ({"broken": 15, "right": 150}, "ship", "without the verdict's support"),
    ],
)
def test_a_risky_decision_needs_a_note(
    create_release, engineer, run_gate, row_counts, decision, message
):
    study = create_release(**row_counts)
    with pytest.raises(InputError, match=message):
        sign_off(study, user=engineer, decision=decision, note="  ")
    study.refresh_from_db()
    assert study.closed_at is None
    sign_off(study, user=engineer, decision=decision, note="Agreed with support.")
    assert run_gate() == {"ship": 0, "hold": 3}[decision]


def test_holding_overrules_a_verdict_to_ship(create_release, engineer, run_gate):
    study = create_release(fixed=15, right=150)
    assert run_gate() == 0
    sign_off(study, user=engineer, decision="hold")
    assert run_gate() == 3


def test_a_signed_report_never_changes(
    create_release, engineer, run_command, read_report, write_file, get_page
):
    study = create_release(fixed=30, broken=3, right=30, raters=("ann", "bob"))
    unsigned = read_report()
    sign_off(study, user=engineer, decision="ship", note="Rolled out <slowly>.")
    signed = {
        name: run_command("report", "s", "--format", name) for name in ("json", "markdown", "html")
    }
    assert {key for key, value in read_report().items() if value != unsigned[key]} == {
        "sign_off",
        "gate",
    }

    with pytest.raises(CommandError, match="signed off"):
        run_command(
            "import_labels",
            "s",
            write_file("l.csv", "row,annotator,x_correct,y_correct\n1,cy,yes,no"),
        )
    with pytest.raises(InputError, match="signed off"):
        sign_off(study, user=engineer, decision="hold", note="On second thoughts.")
    Judgement.objects.all().delete()
    study.log.project.large_change = 0.9
    study.log.project.save()

    assert signed == {name: run_command("report", "s", "--format", name) for name in signed}
    assert "Rolled out &lt;slowly&gt;." in get_page("/studies/s/report/")
    assert sum(read_report()["causes"]["y"].values()) == pytest.approx(3 / 63)
    for text in (get_page("/studies/s/report/"), signed["markdown"], signed["html"]):
        assert "What to fix first" in text


def test_only_the_report_that_was_read_is_signed(create_release, engineer, engineer_client):
    study = create_release(fixed=15, right=150)
    form = {"decision": "ship", "revision": study.revision}
    set_item_excluded(study.items.first(), engineer, excluded=True)
    page = engineer_client.post("/studies/s/report/", form).content.decode()
    assert "changed while you were reading" in page and not SignOff.objects.exists()
    assert f'name="revision" value="{study.revision}"' in page

    assert (
        engineer_client.post("/studies/s/report/", {**form, "revision": study.revision}).status_code
        == 302
    )
    assert SignOff.objects.get().user == engineer
