"""The tables and the plot of what `measure.py` found: `python benchmarks/against_pyg/report.py`."""

import sys
from pathlib import Path

import pandas as pd
from cases import GRAPHS, LUO, UNSEEN, results

# Each column's side, and the field that has its score.
COLUMNS = {
    "Ours, 2 s": ("ours-2", "score"),
    "Ours, 3 s": ("ours-3", "score"),
    "Ours, 20 s": ("ours-20", "score"),
    "Ours, by itself": ("ours", "score"),
    "PyG, 20 s": ("pyg", "20"),
    "PyG, 200 s": ("pyg", "200"),
    "AutoGluon, 200 s": ("autogluon", "score"),
}
FLOORS = {"Ours, 3 s": 75.2, "Ours, 20 s": 76.0}
SEEDS, ENOUGH_LABELS = 3, 500


def runs(side, graphs):
    """By graph and seed, if the side has all of them."""
    rows = [row for row in results(side) if row["graph"] in graphs]
    return pd.DataFrame(rows).set_index(["graph", "seed"]) if len(rows) == SEEDS * len(graphs) else None


def row(*cells):
    print(f"| {' | '.join(cells)} |")


def against_the_peers(graphs):
    """Prints the table, and gives each column's mean."""
    found = {name: (runs(side, graphs), field) for name, (side, field) in COLUMNS.items()}
    found = {name: pair for name, pair in found.items() if pair[0] is not None}
    if not found:
        return {}
    table = pd.DataFrame({name: side[field] for name, (side, field) in found.items()})
    means, spreads = (table.groupby("graph").agg(how).loc[list(graphs)] for how in ("mean", "std"))
    row("Graph", *found)
    row("---", *["--:"] * len(found))
    for graph, mean in means.iterrows():
        row(graph, *(f"{mean[name]:.1f} ± {spreads[name][graph]:.1f}" for name in found))
    row("Mean", *(f"{means[name].mean():.2f}" for name in found))
    for name in (name for name in found if name.startswith("Ours")):
        side = found[name][0]
        print(f"\n{name}: median {side['seconds'].median()} s, longest {side['seconds'].max()} s.")
        for peer in (peer for peer in found if peer.endswith("200 s")):
            lead = means[name] - means[peer]
            behind = lead.index[lead < -spreads[[name, peer]].max(axis=1)].tolist()
            print(
                f"  Over {peer}: {lead.mean():+.2f} ± {lead.sem():.2f}; behind beyond the spread on {behind}"
            )
        gaps = side[side["labels"] >= ENOUGH_LABELS].groupby("graph")["overconfidence"].mean()
        print(f"  Confidence less accuracy: {gaps.round(1).to_dict()}")
    print()
    return means.mean().to_dict()


def draw(graphs):
    from matplotlib import pyplot

    figure, axis = pyplot.subplots(figsize=(6, 3.2), layout="constrained")
    ours = [side for name in ("ours-2", "ours-3", "ours-20") if (side := runs(name, graphs)) is not None]
    axis.plot(
        *zip(*(side[["seconds", "score"]].mean() for side in ours), strict=True), "o-", label="headstart"
    )
    marks = ["20", "60", "200"]
    axis.plot(list(map(int, marks)), runs("pyg", graphs)[marks].mean(), "s-", label="PyG with Optuna")
    if (side := runs("autogluon", graphs)) is not None:
        axis.plot(*side[["seconds", "score"]].mean(), "^", label="AutoGluon")
    axis.set(xscale="log", xlabel="seconds on one core", ylabel=f"mean score on {len(graphs)} graphs")
    axis.set_xticks(ticks := [2, 5, 20, 60, 200], map(str, ticks))
    axis.minorticks_off()
    axis.spines[["top", "right"]].set_visible(False)
    axis.legend(frameon=False, loc="lower left")
    figure.savefig(Path(__file__).parents[2] / "docs/images/score_against_time.png", dpi=110)


def against_luo():
    if (side := runs("luo", LUO)) is None:
        return
    scores = side.groupby("graph")["score"]
    means, spreads = scores.mean(), scores.std()
    row("Graph", "Ours", "Luo et al.", "Difference")
    row("---", *["--:"] * 3)
    for graph, published in LUO.items():
        row(
            graph,
            f"{means[graph]:.2f} ± {spreads[graph]:.2f}",
            str(published),
            f"{means[graph] - published:+.2f}",
        )
    published = pd.Series(LUO).mean()
    row("Mean", f"{means.mean():.2f}", f"{published:.2f}", f"{means.mean() - published:+.2f}")


if __name__ == "__main__":
    means = against_the_peers(GRAPHS)
    against_the_peers(UNSEEN)
    against_luo()
    draw(GRAPHS)
    sys.exit(not all(means.get(name, 0) >= floor for name, floor in FLOORS.items()))
