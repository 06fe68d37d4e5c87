"""How often the verdict is right, and what it costs, on traffic whose truth is known.

    python -m benchmarks.simulation [RUNS]

Each run draws a default release study, has simulated raters judge it round by round, and stops
when the product's own rule does. docs/method.md describes the traffic and the raters. The exit
code is 1 if a target is missed.
"""

import operator
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import NamedTuple

from benchmarks import judge_simulation
from benchmarks.populations import (
    BETTER,
    DSTC2_PATH,
    EQUAL,
    MUCH_BETTER,
    ONE,
    RUNS_PER_POPULATION,
    THREE,
    ZIPF_EXPONENTS,
    SimulatedStudy,
    Team,
    create_traffic,
)
from benchmarks.tables import print_header, print_row, report_misses
from metrics.stats.precision import estimate_accuracy
from metrics.stats.verdict import Decision

ONE_FALLIBLE = Team("one, fallible", 1, random_final_rate=0.1)
INTERVALS = ["Precision", "Recall", "Δprecision", "Δrecall", "Net GSB"]
COUNTS = ["Judgements", "After tracking"]
COLUMNS = ["Ships", *COUNTS, *INTERVALS]
COMPARISONS = {"≥": operator.ge, "≤": operator.le}


class Scenario(NamedTuple):
    gsb: tuple[int, int, int]
    repetition: str
    candidate_count: int = 1

    @property
    def teams(self):
        is_repetitive = self.repetition in ("heavy", "DSTC2")
        has_fallible_row = is_repetitive and self.candidate_count == 1 and self.gsb != MUCH_BETTER
        return [THREE, ONE, ONE_FALLIBLE] if has_fallible_row else [THREE, ONE]


def simulate_scenario(scenario, run_count):
    """Each team's mean of each column. The seed is the scenario, so results are reproducible."""
    rng = random.Random(str(tuple(scenario)))
    totals = {team: Counter() for team in scenario.teams}
    for run in range(run_count):
        if run % RUNS_PER_POPULATION == 0:
            traffic, *others = (
                create_traffic(scenario.gsb, scenario.repetition, rng)
                for _ in range(scenario.candidate_count)
            )
            compute_truth = cache(traffic.compute_truth)
        for team, total in totals.items():
            if scenario.candidate_count == 1:
                total.update(measure_study(SimulatedStudy(traffic, team, rng), compute_truth))
            else:
                total["Ships"] += ships_any_candidate([traffic, *others], team, rng)
    return {team: {k: n / run_count for k, n in total.items()} for team, total in totals.items()}


def measure_study(study, compute_truth):
    analysis = study.run()
    accuracy, change = estimate_accuracy(study.get_sample(), 1), analysis.change
    estimates = accuracy.precision, accuracy.recall, change.precision, change.recall, analysis.net
    truths = compute_truth(study.team, study.traffic_size, study.difference_size)
    return {
        "Ships": int(analysis.decision == Decision.SHIP),
        "Judgements": study.count_judgements(),
        "After tracking": study.count_judgements(after_tracking=True),
        **{
            name: int(estimate.low <= truth <= estimate.high)
            for name, estimate, truth in zip(INTERVALS, estimates, truths, strict=True)
        },
    }


def ships_any_candidate(populations, team, rng):
    """Each candidate has its own population. Independence is the correction's worst case."""
    studies = (SimulatedStudy(traffic, team, rng, len(populations)) for traffic in populations)
    return any(study.run().decision == Decision.SHIP for study in studies)


def get_targets(scenario, team):
    """By column: a comparison and a bound."""
    gsb, repetition, candidate_count = scenario
    if team == ONE_FALLIBLE:
        return {}
    if candidate_count > 1:
        return {"Ships": ("≤", 0.04)}
    targets = dict.fromkeys(INTERVALS, ("≥", 0.92))
    if gsb == EQUAL:
        targets["Ships"] = "≤", 0.035 if team == THREE else 0.05
    elif gsb == BETTER and team == ONE:
        targets["Ships"] = "≥", 0.9
    elif gsb == BETTER and repetition in ("light", "heavy"):
        ship_rate, judgement_count = {"light": (0.91, 205), "heavy": (0.75, 190)}[repetition]
        targets["Ships"], targets["Judgements"] = ("≥", ship_rate), ("≤", judgement_count)
        targets["After tracking"] = "≤", 100
    elif gsb == MUCH_BETTER:
        targets |= {"Judgements": ("≤", 145), "After tracking": ("≤", 55)}
    return targets


def format_value(column, value):
    if value is None:
        return "–"
    return f"{value:.0f}" if column in COUNTS else f"{value:.1%}"


def main(run_count=4000):
    repetitions = [*ZIPF_EXPONENTS, "DSTC2"]
    if not DSTC2_PATH.exists():
        print(f"Omitting {repetitions.pop()}: {DSTC2_PATH} does not exist.", file=sys.stderr)
    scenarios = [Scenario(gsb, repetition) for gsb in (EQUAL, BETTER) for repetition in repetitions]
    scenarios += [Scenario(MUCH_BETTER, repetition) for repetition in ("light", "heavy")]
    scenarios += [Scenario(EQUAL, repetition, 4) for repetition in ("light", "heavy")]
    print(f"{run_count:,} runs a row. The last five columns: how often the interval covers.")
    print_header("True G : S : B", "Candidates", "Repetition", "Raters", *COLUMNS)
    misses = []
    with ProcessPoolExecutor() as pool:
        results = pool.map(partial(simulate_scenario, run_count=run_count), scenarios)
        for scenario, means_by_team in zip(scenarios, results, strict=True):
            for team, means in means_by_team.items():
                gsb = " : ".join(map(str, scenario.gsb))
                labels = [gsb, str(scenario.candidate_count), scenario.repetition, team.name]
                cells = [format_value(column, means.get(column)) for column in COLUMNS]
                print_row(*labels, *cells)
                misses += [
                    f"{', '.join(labels)}: {column} is {means[column]:.4g}; expected {sign} {bound}"
                    for column, (sign, bound) in get_targets(scenario, team).items()
                    if not COMPARISONS[sign](means[column], bound)
                ]
    misses += judge_simulation.print_tables(min(run_count, 1000))
    return report_misses(misses)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
