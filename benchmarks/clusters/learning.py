"""Training the ranker. Its forests learn three views of a candidate's score within its table."""

from collections import Counter

import lightgbm
import numpy as np
from surveys import survey

from headstart.clustering.ranker import Ranker

OPTIONS = {
    **{
        "learning_rate": 0.06,
        "num_leaves": 31,
        "min_data_in_leaf": 80,
        "feature_fraction": 0.2,
        "max_bin": 63,
    },
    **{"verbosity": -1, "deterministic": True, "force_col_wise": True},
}
ROUNDS = 220
PRACTICE_WEIGHT = 0.6
# Candidates far from the best are many and easy, so only this share of them is learnt from.
POOR_SHARE = 0.35
RANKING = {
    "objective": "lambdarank",
    "label_gain": [i * i for i in range(11)],
    "lambdarank_truncation_level": 20,
}
VIEWS = (
    (lambda scores: scores - scores.max(), {}),
    (lambda scores: (scores.clip(0) / (scores.max() + 0.1)) ** 2, {}),
    (lambda scores: np.round(10 * scores.clip(0) / (scores.max() + 0.1)), RANKING),
)


def train_ranker(tables, practice):
    """From these tables, and the practice tables that are generated or belong to their families."""
    families, rng = Counter(table.about["family"] for table in tables), np.random.default_rng(0)
    practice = [table for table in practice if table.about["family"] in {*families, "generated"}]
    surveys = [survey(table) for table in (*tables, *practice)]
    weights = [
        (1 if table in tables else PRACTICE_WEIGHT) / np.sqrt(families.get(table.about["family"], 1))
        for table in (*tables, *practice)
    ]
    scores, names = [each["scores"] for each in surveys], list(surveys[0]["evidence"].columns)
    rows = [(each > 0.8 * each.max()) | (rng.random(len(each)) < POOR_SHARE) for each in scores]
    table = np.vstack(
        [np.column_stack(list(s["evidence"].columns.values()))[r] for s, r in zip(surveys, rows, strict=True)]
    )
    sizes, forests = [kept.sum() for kept in rows], []
    for view, more in VIEWS:
        targets = np.concatenate([view(each)[kept] for each, kept in zip(scores, rows, strict=True)])
        options = OPTIONS | more | {"monotone_constraints": [int(name == "coverage") for name in names]}
        examples = lightgbm.Dataset(
            table, targets, weight=np.repeat(weights, sizes), group=sizes, feature_name=names
        )
        forests.append(lightgbm.train(options, examples, ROUNDS))
    return Ranker(forests)
