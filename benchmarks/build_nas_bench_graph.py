"""Build the NAS-Bench-Graph pack: `python benchmarks/build_nas_bench_graph.py DATA_FOLDER`.

The results come from the `nas-bench-graph` package. The profiles are measured here, as a user's graph
would be; the KBG paper's own statistics are kept beside them, to reproduce its tables.
"""

import csv
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from nas_bench_graph import light_read

from headstart.graphs.dataset import profile_of
from headstart.graphs.models.cells import OPERATIONS, TOPOLOGIES, CellSettings, CellSpace, config_of
from headstart.graphs.profile import KBG_STATISTICS, structure_key
from headstart.graphs.reading import read_graph
from headstart.knowledge.pack import FOLDER, Pack
from headstart.knowledge.records import Dataset, Result

CREDIT = (
    "NAS-Bench-Graph: Qin, Zhang, Wang, Zhang and Zhu, NeurIPS 2022 (Apache-2.0). "
    "Published statistics and domains: Liu et al., Knowledge Benchmark Graph."
)
V100 = {"cpu": "Xeon Gold 6240", "gpu": "V100", "os": "CentOS 7.6"}
RTX = {"cpu": "Xeon Gold 6129", "gpu": "RTX 3090", "os": "Ubuntu 18.04"}


@dataclass(frozen=True)
class Entry:
    alias: str
    name: str
    family: str
    description: str
    hardware: dict
    metric: str = "accuracy"


ENTRIES = [
    Entry("cora", "cora", "cora", "Citations among machine-learning papers", V100),
    Entry("citeseer", "citeseer", "citeseer", "Citations among computer-science papers", V100),
    Entry("pubmed", "pubmed", "pubmed", "Citations among papers on diabetes", RTX),
    Entry("cs", "coauthor_cs", "coauthor", "Co-authors in computer science", V100),
    Entry("physics", "coauthor_physics", "coauthor", "Co-authors in physics", V100),
    Entry("photo", "amazon_photo", "amazon", "Photo products bought together", V100),
    Entry("computers", "amazon_computers", "amazon", "Computer products bought together", V100),
    Entry("arxiv", "ogbn_arxiv", "ogbn_arxiv", "Citations among arXiv computer-science papers", RTX),
    Entry("proteins", "ogbn_proteins", "ogbn_proteins", "Associations among proteins", V100, "roc-auc"),
]

# In the order of the fields of `CellSettings`. The published settings give Physics a post-layer and Photo a
# pre-layer; the benchmark's own parameter counts show that neither had one.
SETTINGS = {
    "cora": (False, True, 256, 0.7, "sgd", 0.1, 5e-4, 400),
    "citeseer": (False, True, 256, 0.7, "sgd", 0.2, 5e-4, 400),
    "pubmed": (False, False, 128, 0.3, "sgd", 0.2, 5e-4, 500),
    "cs": (True, False, 128, 0.6, "sgd", 0.5, 5e-4, 400),
    "physics": (True, False, 256, 0.4, "sgd", 0.01, 0.0, 200),
    "photo": (False, False, 128, 0.7, "adam", 0.0002, 5e-4, 500),
    "computers": (True, True, 64, 0.1, "adam", 0.005, 5e-4, 500),
    "arxiv": (False, True, 128, 0.2, "adam", 0.002, 0.0, 500),
    "proteins": (True, True, 256, 0.0, "adam", 0.01, 5e-4, 500),
}


def dataset(entry: Entry, row: dict[str, str], graphs: Path) -> Dataset:
    published = {name: float(row[name]) for name in KBG_STATISTICS if row[name]}
    # The published local statistics were sampled in another way, and cannot stand in for ours.
    profile = {name: value for name, value in published.items() if not name.startswith("local_")}
    invariants = ""
    if (file := graphs / f"{entry.name}.npz").exists():
        graph = read_graph(file)
        profile = profile_of(graph) | {"node_feature": published["node_feature"]}
        invariants = structure_key(graph.adjacency)
    return Dataset(
        name=entry.name,
        fingerprint=f"nas-bench-graph/{entry.alias}",
        family=entry.family,
        invariants=invariants,
        description=entry.description,
        attributes={
            "task": "node classification",
            "modality": "graph",
            "heterogeneity": "homogeneous",
            "domain": row["domain"],
            "aliases": [entry.alias],
            "published_profile": published,
        },
        profile=profile,
    )


def results(entry: Entry) -> Iterator[Result]:
    settings = dict(zip(asdict(CellSettings()), SETTINGS[entry.alias], strict=True))
    for number, row in sorted(light_read(entry.alias).items()):
        topology, *operations = map(int, f"{number:05d}")
        yield Result(
            dataset=f"nas-bench-graph/{entry.alias}",
            space=CellSpace.name,
            space_version=CellSpace.version,
            config=config_of(TOPOLOGIES[topology], [OPERATIONS[index] for index in operations]),
            settings=settings,
            metric=entry.metric,
            validation=row["valid_perf"],
            test=row["perf"],
            cost=row["latency"],
            parameters=round(row["para"] * 1e6),
            hardware=entry.hardware,
            run=f"nas-bench-graph/{entry.alias}",
            number=number,
        )


def main(data: Path) -> None:
    with (data / "benchmarks/nas_bench_graph/published-dataset-statistics.csv").open() as file:
        rows = {row["dataset"]: row for row in csv.DictReader(file)}
    pack = Pack(
        path=FOLDER / "nas-bench-graph.parquet",
        version=2,
        space=CellSpace.name,
        space_version=CellSpace.version,
        credit=CREDIT,
        datasets=tuple(dataset(entry, rows[entry.alias], data / "graphs") for entry in ENTRIES),
    )
    pack.write(result for entry in ENTRIES for result in results(entry))
    print(f"{len(pack.table()):,} results, {pack.path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
