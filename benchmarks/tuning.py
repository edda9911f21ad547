"""Tuning by table look-up: `python benchmarks/tuning.py DATA_FOLDER [TABLE...]`.

The tables go in through `import_results`. Each dataset in turn is new, with its family left out. A search
sees validation scores, and is judged by the best so far. It resumes from `results/tuning.jsonl`.
"""

import argparse
import logging
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from graphsage.cases import append, lines
from lookups import MDESIGN_NAMES
from replay import replay
from scipy import stats

from headstart import KnowledgeGraph, profile
from headstart.api.catalogue import subject
from headstart.graphs.catalogue import CATALOGUE
from headstart.graphs.profile import CROSS_RF_DESCRIPTORS
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import key
from headstart.knowledge.space import Space
from headstart.transfer.forest import CrossForest
from headstart.transfer.pooled import Pooled
from headstart.transfer.standard import Standard
from headstart.transfer.strategies import Fixed
from headstart.transfer.strategy import Proposal

RESULTS = Path(__file__).parent / "results/tuning.jsonl"
TRIALS, BUDGETS = 50, (1, 5, 10, 20, 50)
# Each method's seeds and trials. Those that refit a slow model for each trial have fewer.
METHODS = {
    **dict.fromkeys(("pooled", "misled", "random", "grid", "sobol"), (2, TRIALS)),
    **{"tpe": (5, TRIALS), "zero-shot": (1, TRIALS), "gp": (1, 20), "cross-rf": (1, 20)},
}


def mdesign(data):
    table = pd.read_parquet(data / "benchmarks/mdesign/node.parquet")
    table["dataset"] = [MDESIGN_NAMES.get(name, name.lower()) for name in table["dataset"]]
    families = pd.read_csv(data / "graphs/INDEX.csv", index_col="name")["family"]
    names = table["dataset"].unique()
    about = [{"dataset": n, "family": families[n], **profile(data / f"graphs/{n}.npz")} for n in names]
    return (
        table,
        "valid_acc",
        "maximize",
        ["neigh", "norm", "agg", "comb", "l_mp", "stage"],
        pd.DataFrame(about),
    )


def graphgym(data):
    table = pd.read_parquet(data / "benchmarks/graphgym/round2.parquet")
    about = table.groupby("dataset")["graph"].first().str.replace(r"^(Amazon|Coauthor).*", r"\1", regex=True)
    parameters = ["l_pre", "l_mp", "l_post", "stage", "agg"]
    return table, "valid_acc", "maximize", parameters, about.rename("family").reset_index()


def deepar(data):
    table = pd.read_parquet(data / "benchmarks/deepar/deepar.parquet")
    about = table.groupby("dataset")["dataset_prediction_length"].first().reset_index()
    about["family"] = about["dataset"].str.replace(r"^m4-.*", "m4", regex=True)
    return table, "metric_CRPS", "minimize", [name for name in table if name.startswith("hp_")], about


TABLES = {"mdesign": mdesign, "graphgym": graphgym, "deepar": deepar}


@dataclass(frozen=True, eq=False)
class Listed(Space):
    """The configs that one dataset has measured. A sampler's other points stand for the nearest of them."""

    configs: dict | None = None

    @cached_property
    def _listed(self):
        return list(self.configs.values()), self.encode(list(self.configs.values()))

    def sample(self, rng):
        """In turn, so that a strategy's few hundred draws miss none of a short list."""
        return next(self._turns)

    @cached_property
    def _turns(self):
        return cycle(np.random.default_rng(0).permutation(self._listed[0]))

    def adopt(self, config):
        return self.configs.get(key(config))

    def canonical(self, config):
        configs, encodings = self._listed
        return (
            self.adopt(config) or configs[np.square(encodings - self.encode([config])).sum(axis=1).argmin()]
        )


def zero_shot(space, sources):
    """Syne Tune's portfolio. Where a source lacks the configs, XGBoost fills in, as in its own option."""
    from syne_tune.config_space import randint
    from syne_tune.optimizer.schedulers.transfer_learning import zero_shot as syne
    from xgboost import XGBRegressor

    configs, evaluations = list(space.configs.values()), {}
    numbers, numbered = pd.DataFrame({"number": range(len(configs))}), {"number": randint(0, len(configs))}
    for source in sources:
        gains = pd.Series(source.gains, [sources.keys[row] for row in source.rows]).reindex(
            list(space.configs)
        )
        if gains.isna().any():
            known = pd.DataFrame([sources.config(row) for row in source.rows])
            gains = XGBRegressor().fit(known, source.gains).predict(pd.DataFrame(configs))
        values = np.reshape(np.asarray(gains), (-1, 1, 1, 1))
        evaluations[source.dataset.name] = syne.TransferLearningTaskEvaluations(
            numbered, numbers, ["gain"], values
        )
    peer = syne.ZeroShotTransfer(numbered, "gain", evaluations, False, False, random_seed=0)
    return Fixed([Proposal(configs[peer.get_config()["number"]]) for _ in range(TRIALS)])


def curve(method, seed, space, sources, gains):
    profiled = CATALOGUE.statistics[0] in sources.profile or CROSS_RF_DESCRIPTORS[0] in sources.profile
    if method == "misled":
        sources = replace(sources, items=tuple(replace(source, scores=-source.scores) for source in sources))
    if method in ("pooled", "misled"):
        strategy = Pooled(CATALOGUE.statistics if profiled else tuple(sources.profile), seed)
    elif method == "cross-rf":
        strategy = CrossForest(CROSS_RF_DESCRIPTORS if profiled else tuple(sources.profile), seed)
    else:
        strategy = zero_shot(space, sources) if method == "zero-shot" else Standard(method, seed)
    trials = replay(space, sources, strategy, lambda c: (gains[key(c)], 1), seed, trials=METHODS[method][1])
    return np.maximum.accumulate([trial.score for trial in trials])


def measure(name, data, methods):
    table, metric, direction, parameters, about = TABLES[name](data)
    with tempfile.TemporaryDirectory() as folder:
        knowledge = KnowledgeGraph(Path(folder, "store"))
        layout = {"dataset": "dataset", "metric": metric, "direction": direction, "config": parameters}
        knowledge.import_results(table, space=name, profiles=about, **layout)
        known = subject(Knowledge(knowledge), name)
    done = {(row["table"], row["dataset"], row["method"]) for row in lines(RESULTS)}
    for target in known.sources:
        gains = {known.sources.keys[row]: gain for row, gain in zip(target.rows, target.gains, strict=True)}
        configs = {known.sources.keys[row]: known.sources.config(row) for row in target.rows}
        space, family = (
            Listed(name, parameters=known.space.parameters, configs=configs),
            target.dataset.family,
        )
        sources = known.for_profile(target.dataset.profile).sources.where(
            lambda s, own=family: s.dataset.family != own
        )
        best, spread = target.gains.max(), target.gains.max() - np.median(target.gains)
        for method in (m for m in methods if (name, target.dataset.name, m) not in done):
            found = np.mean(
                [curve(method, seed, space, sources, gains) for seed in range(METHODS[method][0])], axis=0
            )
            regrets = ((best - found) / spread).round(4).tolist()
            append(
                RESULTS, {"table": name, "dataset": target.dataset.name, "method": method, "regrets": regrets}
            )


def report(name):
    """Regret is the gap to the best score, as a share of the median config's."""
    rows = pd.DataFrame([row for row in lines(RESULTS) if row["table"] == name]).set_index(
        ["method", "dataset"]
    )
    goal = rows.loc["tpe", "regrets"].map(lambda regrets: regrets[-1])
    print(
        f"\n{name}, {len(goal)} datasets\n\n"
        f"| Method | {' | '.join(map(str, BUDGETS))} | Trials to TPE's 50 | At 50, less TPE |"
    )
    for method in (method for method in METHODS if method in rows.index):
        curves = np.array(rows.loc[method, "regrets"].reindex(goal.index).dropna().tolist())
        goals = goal.to_numpy()[: len(curves)]
        reached = curves <= goals[:, None]
        needed = np.median(np.where(reached.any(axis=1), reached.argmax(axis=1) + 1, np.inf))
        cells = [
            f"{curves[:, budget - 1].mean():.3f}" if budget <= curves.shape[1] else "" for budget in BUDGETS
        ]
        cells.append(f"{needed:g}" if np.isfinite(needed) else f"over {curves.shape[1]}")
        gaps = curves[:, -1] - goals
        cells.append(f"{gaps.mean():+.3f} ± {stats.sem(gaps):.3f}" if curves.shape[1] == TRIALS else "")
        print(f"| {method} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--methods", nargs="+", default=list(METHODS))
    arguments = parser.parse_args()
    logging.getLogger("syne_tune").setLevel(logging.ERROR)
    for table_name in arguments.tables:
        measure(table_name, arguments.data, arguments.methods)
        report(table_name)
