import re
from html import unescape

import pytest
from markdown_it import MarkdownIt

from annotation.studies.models import Judgement
from metrics.reports.people import get_rater_activities

MARKUP = "<script>a|b</script>\n# *c* `d` [e](http://f) @all \x1b[2J"


def test_each_count_leads_to_cases_that_add_up_to_it(create_release, get_page):
    create_release(
        fixed=12, broken=5, declined=3, rejected=2, right=20, wrong=4, repeated=["broken"]
    )
    links = re.findall(
        r'href="([^"]*/cases/[^"]*)">(?:<bdi>)?([\d.]+)<', get_page("/studies/s/report/")
    )
    assert len(links) == 15
    for url, count in links:
        assert ("No judged item" if count == "0" else f"Rows: {count}.") in get_page(
            unescape(url)
        ), url


@pytest.mark.parametrize(
    "query", ["show=x", "show=a&model=2", "show=a&model=x", "rater=?", "tag=x", "by=x"]
)
def test_an_invalid_case_filter_is_not_found(create_release, engineer_client, query):
    create_release(fixed=2)
    assert engineer_client.get(f"/studies/s/report/cases/?{query}").status_code == 404


def test_the_change_is_explained(create_release, read_report):
    create_release(
        "--size", 100, fixed=300, broken=150, rejected=50, right=500, repeated=["broken"]
    )
    report = read_report()
    gsb, explanation = report["gsb"], report["explanation"]
    transitions = [(t["x"], t["y"], t["rows"], t["share"]) for t in explanation["transitions"]]
    assert transitions == [
        ("greet", "order", 300, 0.3),
        ("refund", "greet", 150, 0.15),
        ("greet", "", 50, 0.05),
    ]
    assert explanation["transitions"][1]["gsb"] == {"good": 0, "same": 0, "bad": gsb["bad"]}
    gained, declined, lost = explanation["intents"]
    assert [change["intent"] for change in explanation["intents"]] == ["order", "", "refund"]
    assert (gained["gained"] + declined["gained"], lost["lost"]) == (gsb["good"], gsb["bad"])
    [worst] = explanation["regressions"]
    assert (worst["query"], worst["rows"]) == ("broken", gsb["bad"])


def test_replies_are_explained_by_length(create_preference_study, read_report):
    create_preference_study(ann="gggbs")
    both_bad = frozendict(preference="same", both_bad=True)
    Judgement.objects.filter(item__query="q4").update(answers=both_bad)
    assert read_report()["explanation"]["replies"] == {
        "both_bad": 1,
        "longer_won": 3,
        "shorter_won": 1,
    }


def test_agreement_overall_by_pair_and_by_rater(create_preference_study, read_report):
    create_preference_study(ann="gggbbb" * 2, bob="gggbbb" * 2, cy="ggbbbg" * 2)
    report = read_report()
    agreement = report["agreement"]["preference"]
    assert agreement["raw"] == pytest.approx(7 / 9)
    assert [pair["kappa"] for pair in agreement["pairs"]] == pytest.approx([1, 1 / 3, 1 / 3])
    assert agreement["with_others"] == pytest.approx({"ann": 5 / 6, "bob": 5 / 6, "cy": 2 / 3})
    assert [rater["gsb"]["good"] for rater in report["raters"]] == [6, 6, 6]
    assert not report["notes"]


def test_low_agreement_gives_a_warning(create_preference_study, get_page):
    create_preference_study(ann="gsb" * 4, bob="gbs" * 4)
    assert "agree too little to trust" in get_page("/studies/s/report/")


def test_an_output_that_both_models_share_is_agreed_on_once(create_release, read_report):
    create_release(fixed=3, right=4, raters=("ann", "bob"))
    agreement = read_report()["agreement"]
    assert (agreement["preference"]["items"], agreement["correctness"]["items"]) == (3, 10)


def test_users_text_stays_text_in_every_format(create_preference_study, run_command, get_page):
    create_preference_study([(MARKUP, MARKUP, "b")], ann="b")
    rendered = (
        MarkdownIt().enable("table").render(run_command("report", "s", "--format", "markdown"))
    )
    cell = "<td>&lt;script&gt;a|b&lt;/script&gt; # *c* `d` [e](http://f) @all [2J</td>"
    assert cell in rendered.replace("\u200b", "") and "@all" not in rendered
    assert "\x1b" not in run_command("report", "s")
    for url in ("report/", "report/download/", "report/cases/?show=bad"):
        page = get_page(f"/studies/s/{url}")
        assert "&lt;script&gt;a|b" in page and "<script>a" not in page


def test_the_html_file_is_self_contained_and_states_the_seed(create_release, engineer_client):
    study = create_release("--seed", 987654, fixed=20, broken=2, right=9)
    response = engineer_client.get("/studies/s/report/download/?format=html")
    html = response.content.decode()
    assert response["Content-Disposition"] == 'attachment; filename="s.html"'
    assert study.log.checksum in html and "987654" in html and "MD5" in html
    assert not re.search(r"href=|src=|url\(|<script|<form", html)


def test_a_rating_study_has_a_report_in_every_format(create_study, run_command, get_page):
    labels = "row,annotator,model,quality\n1,ann,x,2\n1,ann,y,6\n"
    create_study(
        [("q", "It is short.", "It is a longer one.")], labels, "--scale", "quality", kind="rating"
    )
    for name in ("text", "json", "markdown", "html"):
        assert "the best mean is 6.00 of 7" in run_command("report", "s", "--format", name)
    assert "the best mean is 6.00 of 7" in get_page("/studies/s/report/")
    assert "ann" in get_page("/studies/s/people/")


def test_rater_activity(create_preference_study, engineer, engineer_client, get_page):
    study = create_preference_study(ann="gb" * 5, bob="gb" * 5, cy="g" * 10)
    Judgement.objects.update(sides=[1, 0], seconds=4)
    item, answers = study.items.get(query="q1"), frozendict(preference="bad")
    Judgement.objects.create(item=item, user=engineer, final=True, answers=answers)
    ann, _, cy, reviewer = get_rater_activities(study)
    assert (ann.agreement, ann.accuracy, ann.median_seconds, ann.left_share) == (0.75, 1, 4, 0.5)
    assert (cy.agreement, cy.accuracy, cy.left_share) == (0.5, 0, 1)
    assert cy.has_side_bias and not ann.has_side_bias
    assert (reviewer.vote_count, reviewer.final_count) == (0, 1)

    url = f"/studies/s/people/{cy.person.pk}/leave-out/"
    engineer_client.post(url, {"left_out": "yes"})
    ann, _, cy, _ = get_rater_activities(study)
    assert (ann.agreement, cy.agreement) == (1, 0.5)
    assert get_page("/studies/s/people/").count("Count again") == 1


def test_every_intent_that_got_worse_is_a_finding_and_the_rest_are_details(create_study, get_page):
    gains = [(f"g{i} {n}", "other", f"gain_{i}") for i in range(12) for n in range(2)]
    losses = [(f"l{i}", f"loss_{i}", "other") for i in range(2)]
    answers = ["no,yes"] * len(gains) + ["yes,no"] * len(losses)
    labels = "".join(f"{number},ann,{answer}\n" for number, answer in enumerate(answers, 1))
    create_study(gains + losses, "row,annotator,x_correct,y_correct\n" + labels)
    findings, details = get_page("/studies/s/report/").split("Details and method")
    assert len(re.findall(r"show=lost&amp;x=loss_", findings)) == 2
    assert [len(re.findall(r"show=gained&amp;y=gain_", part)) for part in (findings, details)] == [
        10,
        2,
    ]


def test_the_page_makes_no_query_per_item(create_release, get_page, django_assert_max_num_queries):
    create_release("--size", "all", fixed=300, broken=50, right=300, raters=("ann", "bob"))
    get_page("/studies/s/report/")
    with django_assert_max_num_queries(17):
        get_page("/studies/s/report/")


def test_reading_and_signing_in_a_browser(open_page, engineer, create_release):
    create_release(fixed=30, broken=3, right=30)
    page = open_page(engineer, viewport={"width": 390, "height": 800})
    page.goto("/studies/s/report/")
    assert "y is better than x" in page.inner_text(".verdict h2")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.click("text=Details and method")
    widths = "[...document.querySelectorAll('.scroll')].map(e => e.scrollWidth - e.clientWidth)"
    assert set(page.evaluate(widths)) == {0}
    page.check("[name=decision][value=ship]")
    page.click("#sign-off button")
    assert "needs a note" in page.inner_text("#sign-off .error")
    page.fill("[name=note]", "Support has been told.")
    page.click("#sign-off button")
    assert "engineer signed this off to ship" in page.inner_text(".signature")
