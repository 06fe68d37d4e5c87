"""What a model judge saves, and whether a bad one can mislead.

    python -m benchmarks.judge_simulation [RUNS]

`benchmarks.simulation` prints these tables too. Within a scenario every judge meets the same
samples and raters. The exit code is 1 if a target is missed.
"""

import csv
import json
import random
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from math import sqrt
from statistics import fmean

from annotation.studies.schedule import plan_rounds
from benchmarks.populations import (
    BETTER,
    DSTC2_PATH,
    EQUAL,
    ONE,
    RUNS_PER_POPULATION,
    STUDY_SIZE,
    THREE,
    SimulatedStudy,
    Team,
    create_traffic,
)
from benchmarks.tables import print_header, print_row, report_misses
from metrics.stats.assisted import Pool, ValuePair, fit_adjustment
from metrics.stats.estimates import NO_ADJUSTMENT, Observation, estimate_rate
from metrics.stats.precision import Population, estimate_accuracy, is_true_positive
from metrics.stats.sample import BAD, GOOD, SAME, Answer, JudgedItem
from metrics.stats.verdict import Decision, analyze_round, build_round_rule
from tests.support.site import SHARED_DIRECTORY

DATA_DIRECTORY = SHARED_DIRECTORY / "data"
POOL_SIZE = 1000
FLAWLESS = Team("flawless", 3, random_vote_rate=0)
SCENARIOS = [
    (EQUAL, "light", THREE),
    (EQUAL, "heavy", THREE),
    (EQUAL, "heavy", ONE),
    (EQUAL, "heavy", FLAWLESS),
    (EQUAL, "DSTC2", THREE),
    (BETTER, "light", THREE),
    (BETTER, "heavy", THREE),
]
# Each gives the prediction for a query from its true value and the possible values, best first.
JUDGES = {
    "none": None,
    "biased": lambda truth, values, rng: values[0] if rng.random() < 0.4 else truth,
    "random": lambda truth, values, rng: rng.choice(values),
    "constant": lambda truth, values, rng: values[0],
    "perfect": lambda truth, values, rng: truth,
}


def fit_rows(rows, pool, get_human_value, get_prediction):
    """`rows` and `pool` list item keys, one per row."""
    weights = Counter(rows)
    pairs = [ValuePair(get_human_value(key), get_prediction(key), n) for key, n in weights.items()]
    return fit_adjustment(pairs, len(weights), pool)


class AssistedStudy(SimulatedStudy):
    """The judge answers each distinct query once, so its errors repeat with the query."""

    def __init__(self, traffic, team, seed, judge):
        super().__init__(traffic, team, random.Random(seed))
        self.judge, self.judge_rng = judge, random.Random(f"judge {seed}")
        if judge:
            self.predict_preference = cache(self._predict_preference)
            queries, shares = traffic.differing_queries, traffic.cumulative_differing_shares
            rows = self._extend_to_pool(self.difference_rows, queries, shares)
            self.pool = Pool(POOL_SIZE, fmean(map(self.predict_preference, rows)))

    def get_adjustment(self):
        if not self.judge:
            return NO_ADJUSTMENT
        return fit_rows(
            self.difference_rows[: self.difference_size],
            self.pool,
            lambda query: fmean([a.preference for a in self.items[query].deciding_answers]),
            self.predict_preference,
        )

    def estimate_precision(self):
        """Of Y."""
        adjustment, classes = NO_ADJUSTMENT, self.traffic.classes
        if self.judge:
            predict = cache(self._predict_correctness)
            shares = self.traffic.cumulative_shares
            rows = self._extend_to_pool(self.traffic_rows, range(len(classes)), shares)
            parsed = [query for query in rows if classes[query].parsed[1]]
            adjustment = fit_rows(
                [query for query in rows[: self.traffic_size] if classes[query].parsed[1]],
                Pool(len(parsed), fmean(map(predict, parsed))),
                self._get_correctness,
                predict,
            )
        return estimate_accuracy(self.get_sample(), 1, adjustment).precision

    def _extend_to_pool(self, rows, queries, cumulative_shares):
        count = POOL_SIZE - len(rows)
        return rows + self.judge_rng.choices(queries, cum_weights=cumulative_shares, k=count)

    def _predict_preference(self, query):
        truth = self.traffic.classes[query].truth.preference
        return self.judge(truth, (GOOD, SAME, BAD), self.judge_rng)

    def _predict_correctness(self, query):
        return self.judge(self.traffic.classes[query].truth.correct[1], (1, 0), self.judge_rng)

    def _get_correctness(self, query):
        item = self.items[query]
        return fmean([is_true_positive(item, answer, 1) for answer in item.deciding_answers])


def simulate_scenario(scenario, run_count):
    """Per judge: the ship rate, the judgements, and the coverage of net GSB and of precision."""
    gsb, repetition, team = scenario
    rng, outcomes = random.Random(str(scenario)), defaultdict(list)
    for run in range(run_count):
        if run % RUNS_PER_POPULATION == 0:
            traffic = create_traffic(gsb, repetition, rng)
            compute_truth = cache(traffic.compute_truth)
        seed = rng.random()
        for name, judge in JUDGES.items():
            study = AssistedStudy(traffic, team, seed, judge)
            analysis = study.run()
            precision, *_, net = compute_truth(team, study.traffic_size, study.difference_size)
            outcomes[name].append(
                (
                    analysis.decision == Decision.SHIP,
                    study.count_judgements(),
                    contains_value(analysis.net, net),
                    contains_value(study.estimate_precision(), precision),
                )
            )
    return {name: compute_column_means(rows) for name, rows in outcomes.items()}


def load_pandalm():
    """(the three human values, GPT-3.5's value) by majority value, each pair in both orders."""
    directory = DATA_DIRECTORY / "pandalm"
    predictions = csv.DictReader((directory / "gpt35-predictions.csv").read_text().splitlines())
    records = json.loads((directory / "testset.json").read_text())
    pairs = defaultdict(list)
    for record, prediction in zip(records, predictions, strict=True):
        votes = [(SAME, BAD, GOOD)[record[f"annotator{number}"]] for number in (1, 2, 3)]
        predicted = {"good": GOOD, "bad": BAD}.get(prediction["preference"], SAME)
        for sign in (1, -1):
            pairs[sign * sorted(votes)[1]].append(([sign * v for v in votes], sign * predicted))
    return pairs


def simulate_pandalm(gsb, run_count):
    """The ship rate and the judgements of a preference study, without and with GPT-3.5."""
    pairs, rng, outcomes = load_pandalm(), random.Random(str(gsb)), defaultdict(list)
    for _ in range(run_count):
        labels = rng.choices((GOOD, SAME, BAD), gsb, k=POOL_SIZE)
        rows = [rng.choice(pairs[label]) for label in labels]
        values = [ValuePair(rng.choice(votes), f, 1) for votes, f in rows[:STUDY_SIZE]]
        pool = Pool(POOL_SIZE, fmean(predicted for _votes, predicted in rows))
        outcomes["none"].append(run_preference_study(values, None))
        outcomes["GPT-3.5"].append(run_preference_study(values, pool))
    return {name: compute_column_means(rows) for name, rows in outcomes.items()}


def run_preference_study(values, pool):
    schedule, population = plan_rounds(STUDY_SIZE, POOL_SIZE), Population(POOL_SIZE, POOL_SIZE)
    for number, size in enumerate(schedule.round_sizes, 1):
        sample = {
            JudgedItem((Answer(preference=value),), differs=True, difference_weight=1): count
            for value, count in Counter(pair.human for pair in values[:size]).items()
        }
        adjustment = fit_adjustment(values[:size], size, pool) if pool else NO_ADJUSTMENT
        analysis = analyze_round(sample, population, build_round_rule(schedule, number), adjustment)
        if analysis.should_stop:
            break
    return analysis.decision == Decision.SHIP, size


def simulate_nq301(run_count, size=100):
    """Per model: how much GPT-4's labels narrow precision's interval, and its coverage."""
    pairs = defaultdict(list)
    for line in csv.DictReader((DATA_DIRECTORY / "nq301/correctness.csv").read_text().splitlines()):
        predicted = {"yes": 1, "no": 0}.get(line["gpt4"], 0.5)
        pairs[line["model"]].append(ValuePair(line["human"] == "yes", predicted, 1))
    rng, results = random.Random(0), {}
    for model, rows in pairs.items():
        pool = Pool(len(rows), fmean(row.predicted for row in rows))
        truth, outcomes = fmean(row.human for row in rows), []
        for _ in range(run_count):
            judged = rng.sample(rows, size)
            counts = Counter(row.human for row in judged)
            observations = [Observation(1, [value], None, n) for value, n in counts.items()]
            human = estimate_rate(observations)
            assisted = estimate_rate(observations, fit_adjustment(judged, size, pool))
            width_ratio = (assisted.high - assisted.low) / (human.high - human.low)
            outcomes.append((1 - width_ratio, contains_value(assisted, truth)))
        results[model] = compute_column_means(outcomes)
    return results


def contains_value(estimate, value):
    return estimate.low <= value <= estimate.high


def compute_column_means(rows):
    return [fmean(column) for column in zip(*rows, strict=True)]


def exceeds_by_chance(rate, baseline, run_count):
    """Whether `rate` is above `baseline` by more than two standard errors of their difference."""
    return rate - baseline > 2 * sqrt((rate * (1 - rate) + baseline * (1 - baseline)) / run_count)


def print_synthetic_table(executor, run_count):
    scenarios = [entry for entry in SCENARIOS if entry[1] != "DSTC2" or DSTC2_PATH.exists()]
    columns = "Ships", "Judgements", "Net GSB covered", "Precision covered"
    print_header("True G : S : B", "Repetition", "Raters", "Judge", *columns)
    results = executor.map(partial(simulate_scenario, run_count=run_count), scenarios)
    for (gsb, repetition, team), means in zip(scenarios, results, strict=True):
        for name, (ship_rate, count, *coverages) in means.items():
            labels = " : ".join(map(str, gsb)), repetition, team.name, name
            print_row(*labels, f"{ship_rate:.1%}", f"{count:.0f}", *(f"{c:.1%}" for c in coverages))
            if gsb == EQUAL and exceeds_by_chance(ship_rate, means["none"][0], run_count):
                yield f"{', '.join(labels)}: ships more often than without a judge"
            if min(coverages) < 0.92:
                yield f"{', '.join(labels)}: coverage is below 92%"


def print_recorded_tables(executor, run_count):
    print_header("PandaLM, true G : S : B", "Judge", "Ships", "Judgements")
    mixes = [(45, 10, 45), (55, 10, 35), (60, 10, 30)]
    results = executor.map(partial(simulate_pandalm, run_count=run_count), mixes)
    for gsb, means in zip(mixes, results, strict=True):
        for name, (ship_rate, count) in means.items():
            print_row(" : ".join(map(str, gsb)), name, f"{ship_rate:.1%}", f"{count:.0f}")
        baseline, assisted = means.values()
        if gsb[0] == gsb[2] and exceeds_by_chance(assisted[0], baseline[0], run_count):
            yield f"PandaLM {gsb}: ships more often than without a judge"
        if gsb[0] > gsb[2] and assisted[1] > 0.9 * baseline[1]:
            yield f"PandaLM {gsb}: saves less than 10% of the judgements"

    print_header("nq301, 100 rows judged", "Interval narrower by", "Covers all 300 rows")
    for model, (reduction, coverage) in simulate_nq301(run_count).items():
        print_row(model, f"{reduction:.1%}", f"{coverage:.1%}")
        if reduction < 0.12 or coverage < 0.93:
            yield f"nq301 {model}: expected 12% narrower, with a coverage of 93%"


def print_tables(run_count):
    """Returns the missed targets."""
    with ProcessPoolExecutor() as executor:
        misses = list(print_synthetic_table(executor, run_count))
        if DATA_DIRECTORY.exists():
            misses += print_recorded_tables(executor, run_count)
        else:
            print(f"Omitting PandaLM and nq301: {DATA_DIRECTORY} does not exist.", file=sys.stderr)
    return misses


def main(run_count=1000):
    return report_misses(print_tables(run_count))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
