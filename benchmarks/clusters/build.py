"""Build what clustering ships: `python benchmarks/clusters/build.py DATA_FOLDER [PART...]`.

The parts are the two packs, the ranker and Dataset2Graph's meta-model. A rerun goes on from `cache/`.
"""

import sys
from pathlib import Path

from grids import ROWS, best_scores, grid_results
from practice import practice
from surveys import survey
from tables import tables

from headstart.clustering.dataset import SAMPLE
from headstart.clustering.space import ClusterSpace
from headstart.knowledge.pack import FOLDER, Pack
from headstart.knowledge.records import Dataset, Result
from headstart.papers.dataset2graph.space import GRID, GridSpace

HARDWARE = {"cpu": "AMD EPYC", "gpu": None, "os": "Linux", "threads": 1}
CREDIT = "Measured by the headstart project on up to {:,} rows of each table. Its attributes name its source."


def dataset(table):
    about = table.about
    return Dataset(
        name=table.name,
        fingerprint=f"table/{table.name}",
        family=about["family"],
        description="a {kind} table of {rows:,} rows, {columns} columns and {classes} classes".format(
            **about
        ),
        attributes={
            "task": "clustering",
            "modality": "table",
            "kind": about["kind"],
            "credit": about["original_credit"],
        },
        profile={name: round(value, 4) for name, value in survey(table)["profile"].items()},
    )


def write_pack(space, everything, rows, measured):
    """`measured` gives a table's configs, each with its score and seconds."""
    results = [
        Result(
            dataset=f"table/{table.name}",
            space=space.name,
            space_version=space.version,
            config=config,
            metric="adjusted-rand",
            validation=round(float(score), 4),
            cost=float(f"{cost:.2g}"),
            hardware=HARDWARE,
            run=f"{space.name}/{table.name}",
            number=number,
        )
        for table in everything
        for number, (config, score, cost) in enumerate(measured(table))
    ]
    datasets = tuple(map(dataset, everything))
    Pack(FOLDER / f"{space.name}.parquet", 1, space.name, space.version, CREDIT.format(rows), datasets).write(
        results
    )
    print(f"{space.name}: {len(results):,} results on {len(datasets)} tables")


def clusters(data):
    def measured(table):
        found = survey(table)
        return (
            (c.config, score, c.cost) for c, score in zip(found["candidates"], found["scores"], strict=True)
        )

    write_pack(ClusterSpace, tables(data), SAMPLE, measured)


def grids(data):
    write_pack(GridSpace, tables(data), ROWS, lambda table: zip(GRID, *grid_results(table).T, strict=True))


def ranker(data):
    from learning import train_ranker

    from headstart.clustering.ranker import FILE

    everything = tables(data)
    train_ranker(everything, practice(everything)).save(FILE)


def meta_model(data):
    import numpy as np
    from meta_models import graph_of, trained
    from safetensors.torch import save_file

    from headstart.papers.dataset2graph.selection import FILE, LAYER, REDUCTION, WIDTH

    real = tables(data, "real")
    best = np.array([best_scores(table).argmax() for table in real])
    save_file(trained([graph_of(table, REDUCTION) for table in real], best, LAYER, WIDTH).state_dict(), FILE)


if __name__ == "__main__":
    for part in clusters, grids, ranker, meta_model:
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(Path(sys.argv[1]))
