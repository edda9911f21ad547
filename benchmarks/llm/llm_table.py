"""The KBG paper's Table 5 for any endpoint. From `benchmarks/`: `python -m llm.llm_table [URL MODEL]`.

Without arguments it starts the small local model. As in the paper, each graph in turn is unseen, and the
search sees test scores. A row is the best of the trials. It resumes from `results.jsonl`.
"""

import argparse
import os
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

from graphsage.cases import append, lines
from kbg_data import NAMES, print_table, published, unseen
from llm import local_model
from replay import replay

from headstart import LanguageModel
from headstart.graphs.models.cells import CellSpace
from headstart.graphs.profile import KBG_STATISTICS
from headstart.knowledge.records import key
from headstart.search.llm.adviser import Adviser
from headstart.search.llm.client import KEY
from headstart.search.llm.prompt import Brief

RESULTS = Path(__file__).parent / "results.jsonl"
PAPER = {
    "GPT-4 select, published": (80.54, 69.06, 77.23, 89.53, 92.61, 91.95, 82.34, 72.05),
    "GPT-4 infer, published": (80.32, 69.56, 76.60, 89.53, 92.61, 91.87, 81.26, 71.69),
}


def search(sources, name, model, mode, trials):
    target, others = unseen(sources, name)
    scores = {sources.keys[row]: score for row, score in zip(target.rows, target.scores, strict=True)}
    brief = Brief("classifying the nodes of a graph", "accuracy", target.dataset.description)
    adviser = Adviser(model, mode == "select", brief, KBG_STATISTICS)
    done = replay(CellSpace(), others, adviser, lambda config: (scores.get(key(config)), 1), 0, trials=trials)
    return {
        "scores": [round(100 * (trial.score or 0), 2) for trial in done],
        "fallbacks": sum(trial.proposal.fallback for trial in done),
        "faults": [fault for trial in done for fault in trial.proposal.faults],
    }


def main(url, model, trials):
    sources, rows = published(), {}
    for asked, mode in (None, "no model"), (model, "select"), (model, "infer"):
        for name in NAMES:
            case = {"model": asked, "mode": mode, "trials": trials, "graph": name}
            if not any(case.items() <= row.items() for row in lines(RESULTS)):
                append(
                    RESULTS, case | search(sources, name, asked and LanguageModel(url, asked), mode, trials)
                )
        found = [
            row
            for row in lines(RESULTS)
            if (row["model"], row["mode"], row["trials"]) == (asked, mode, trials)
        ]
        faults, share = (
            Counter(x for row in found for x in row["faults"]),
            sum(row["fallbacks"] for row in found),
        )
        label = f"{mode}: {share / (trials * len(found)):.0%} fallbacks, {dict(faults)}" if asked else mode
        rows[label] = [max(row["scores"]) for row in found]
    print_table(f"Table 5 for {model}, best of {trials} trials", rows | PAPER)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?")
    parser.add_argument("model", nargs="?", default=local_model.MODEL)
    parser.add_argument("--trials", type=int, default=3)
    arguments = parser.parse_args()
    key_used = None if arguments.url else os.environ.setdefault(KEY, "local-key")
    with nullcontext(arguments.url) if arguments.url else local_model.serving(key_used) as address:
        main(address, arguments.model, arguments.trials)
