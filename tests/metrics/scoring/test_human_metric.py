import pytest
from django.core.management import CommandError

from metrics.scoring.models import TextRun

PUBLISHED = {"n": 1181, "pearson": 0.367252, "spearman": 0.333399, "kendall": 0.247094}


def test_command_matches_published_correlations(score_text, sfres_log):
    actual = score_text("--log", "sfres", "--ratings", "human")["human_metric"]
    assert actual["correlations"]["unieval"] == pytest.approx(PUBLISHED, abs=5e-7)
    best = actual["combination"]
    assert len(best["coefficients"]) == 3
    assert 0.1 < best["cross_validated_r_squared"] < best["r_squared"]


def test_page_matches_published_correlations(engineer_client, sfres_log):
    page = engineer_client.get("/logs/sfres/human-metric/").text
    assert all(figure in page for figure in ("0.367", "0.333", "0.247"))
    assert page.count("<circle") == 400


def test_model_columns_are_pooled_and_others_require_one_model(score_text, two_model_log):
    def get_correlations(*arguments):
        return score_text("--log", "chat", "--ratings", *arguments)["human_metric"]["correlations"]

    both = get_correlations("human")
    assert "length" not in both
    assert list(both["simple_string_accuracy"].values()) == pytest.approx([7, 1, 1, 1])
    alone = get_correlations("human", "--model", "x", "--without", "simple_string_accuracy")
    assert list(alone) == ["generation_string_accuracy", "length"]
    assert alone["length"]["spearman"] == pytest.approx(1)
    with pytest.raises(CommandError, match="Choose the one model"):
        get_correlations("length")
    with pytest.raises(CommandError, match="choices are: human, length"):
        get_correlations("nonsense")


@pytest.fixture
def study(run_command, write_file, two_model_log):
    """Averaged over its two raters, x's quality is its accuracy; understandability is flat."""
    run_command("create_study", "graded", "--log=chat", "--kind=rating", "--model=x", "--size=all")
    lines = [
        f"{n + 1},{rater},x,4,{2 + n + sign * (n % 2)}"
        for n in range(5)
        for rater, sign in [("a", 1), ("b", -1)]
    ]
    labels = "\n".join(["row,annotator,model,understandability,quality", *lines])
    run_command("import_labels", "graded", write_file("labels.csv", labels))


def test_study_grades_are_averaged_over_raters(score_text, study):
    actual = score_text("--study", "graded")["human_metric"]
    assert actual["correlations"]["simple_string_accuracy"]["pearson"] == pytest.approx(1)
    assert actual["correlations"]["human"]["n"] == 5
    flat = score_text("--study", "graded", "--ratings", "understandability")["human_metric"]
    assert flat["correlations"]["human"]["pearson"] is None


def test_study_page_uses_latest_text_run(
    create_client, engineer, study, immediate_jobs, transactional_db
):
    client, url = create_client(engineer), "/studies/graded/human-metric/"
    assert list(client.get(url).context["metric"].scores) == ["human", "length"]
    client.post("/logs/chat/text-scores/", {"perplexity": 100, "correlation_score": 0.45})
    assert url in client.get(TextRun.objects.get().get_absolute_url()).text
    best = client.get(url, {"without": ["human", "length"]}).context["metric"].combination
    assert best.coefficients == pytest.approx({"simple_string_accuracy": 4})
