"""The commands that take the user's data. Each imports what it needs when it runs, so `--help` is quick."""

import time
import warnings
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import headstart
from headstart.cli.options import Given, Json, print_json, with_options
from headstart.errors import InputError, warn
from headstart.options import (
    ClusterOptions,
    GraphOptions,
    RecommendOptions,
    SearchOptions,
    TableOptions,
    options_of,
)

_GRAPH = (
    "An edge table or adjacency matrix (CSV, TSV, whitespace, Parquet, xlsx), or an .npz, MATLAB, "
    "Matrix Market, GraphML, GML, GEXF, Pajek or node-link JSON file."
)
_DATA = "A graph, as for fit, a table, as for cluster, or a folder of class folders of images."
_ANY_DATA = options_of(GraphOptions, TableOptions, without=["name"])


@with_options(reading=options_of(GraphOptions), search=options_of(SearchOptions))
def fit(
    graph: Annotated[Path, Argument(metavar="GRAPH", help=_GRAPH)],
    out: Annotated[
        Path, Option(metavar="RUN", help="The folder for the results. The same command goes on there.")
    ],
    reading: Given,
    search: Given,
    llm_url: Annotated[
        str | None,
        Option(metavar="URL", help="An OpenAI-compatible API. The key is read from HEADSTART_LLM_KEY."),
    ] = None,
    llm_model: Annotated[str | None, Option(metavar="NAME", help="The model to ask there.")] = None,
    show_prompts: Annotated[bool, Option("--show-prompts", help="Print every request that is sent.")] = False,
    as_json: Json = False,
) -> None:
    """Train a model of the nodes' classes, tags or numbers, score it, and predict every node."""
    started = time.time()
    from headstart.api.node_estimators import NodeEstimator
    from headstart.cli import show_nodes

    if bool(llm_url) != bool(llm_model):
        raise InputError("--llm-url and --llm-model go together. There is no default for either.")
    llm = headstart.LanguageModel(llm_url, llm_model, show_prompts) if llm_url and llm_model else None
    estimator = NodeEstimator(llm=llm, **search)
    estimator.check_options()
    summary = _run(estimator, graph, lambda: headstart.read_graph(graph, **reading), out, started)
    print_json(estimator.summary_) if as_json else show_nodes.fit(summary, out)


@with_options(options=options_of(ClusterOptions))
def cluster(
    table: Annotated[Path, Argument(metavar="TABLE", help="CSV, TSV, whitespace, ARFF, Parquet or xlsx.")],
    out: Annotated[Path, Option(metavar="RUN", help="The folder for the results.")],
    options: Given,
    as_json: Json = False,
) -> None:
    """Cluster the rows of a table, choosing the scaling, the algorithm and the number of clusters."""
    started = time.time()
    from headstart.cli import show_clusters

    # The command remembers its runs by default, and the estimator does not.
    estimator = headstart.AutoClusterer(store=options.pop("store", None), **options)
    summary = _run(estimator, table, lambda: table, out, started)
    print_json(estimator.summary_) if as_json else show_clusters.clustering(summary, out)


def predict(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder that fit or cluster wrote.")],
    data: Annotated[
        Path, Argument(metavar="DATA", help="A graph, which may have new nodes and edges, or new rows.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The predictions: CSV, or Parquet if named so.")],
    nodes: Annotated[Path | None, Option(metavar="FILE", help="A table with a row for each node.")] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="More labels, for a model that spreads them.")
    ] = None,
    force: Annotated[
        bool,
        Option("--force", help="Predict even if most rows are unlike those that the model was fitted on."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Predict every node of a graph, or assign every row of a table, with a saved model."""
    from headstart.api.estimator import as_spelt
    from headstart.cli import show
    from headstart.runs.folder import ESCAPED, NAMES, read_job
    from headstart.runs.output import check_table_path, write_table

    check_table_path(out, keep=[data, nodes, labels, *(run / name for name in NAMES)])
    given = {name: file for name, file in {"nodes": nodes, "labels": labels}.items() if file}
    if (of_rows := read_job(run).get("task") == "clustering") and given:
        raise InputError(f"{run} holds clusters of a table, and --{min(given)} is for graphs.")
    with show.warned() as notes:
        frame = headstart.load(run).predictions(data, force=force, **given)
        spellings = {} if out.suffix.casefold() == ".parquet" else frame.attrs.get("spellings", {})
        table = as_spelt({name: frame[name].to_numpy() for name in frame}, spellings)
        if write_table(out, table):
            warn(ESCAPED.format(remedy="--out FILE.parquet keeps them"))
    if not as_json:
        print(f"Wrote {len(frame):,} predictions to {out}")
        return
    unit, kinds, column = ("rows", "clusters", "cluster") if of_rows else ("nodes", "classes", "prediction")
    counts = frame.assign(**{column: table[column]})[column].value_counts().to_dict()
    is_class = of_rows or "confidence" in frame
    print_json({"out": str(out), unit: len(frame), **({kinds: counts} if is_class else {}), "notes": notes})


def explain(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder that fit wrote.")],
    data: Annotated[Path, Argument(metavar="DATA", help="A graph, as for predict.")],
    only: Annotated[list[str], Option(metavar="ID", help="A node to explain. Repeat it for several.")],
    nodes: Annotated[Path | None, Option(metavar="FILE", help="A table with a row for each node.")] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="More labels, for a model that spreads them.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say which columns, words and neighbours moved a node's prediction."""
    from headstart.cli import show, show_nodes
    from headstart.runs.folder import read_job

    if read_job(run).get("task") == "clustering":
        raise InputError(
            f"{run} holds clusters of a table, and explain is for graphs. Its report describes them."
        )
    with show.warned():
        model: Any = headstart.load(run)
        reasons = model.explain(data, only, nodes=nodes, labels=labels)
    explained = show_nodes.by_node(reasons)
    print_json({"nodes": explained}) if as_json else show_nodes.explanations(explained)


@with_options(options=options_of(RecommendOptions), reading=_ANY_DATA)
def recommend(
    options: Given,
    reading: Given,
    data: Annotated[Path | None, Argument(metavar="[DATA]", help=_DATA)] = None,
    as_json: Json = False,
) -> None:
    """Rank designs for a graph or images, or clustering algorithms for a table, from what is known."""
    from headstart.cli import show, show_clusters, show_knowledge

    with show.warned():
        found: Any = headstart.recommend(data, **options, **reading)
    if as_json:
        print_json(asdict(found))
    elif hasattr(found, "algorithms"):
        show_clusters.advice(found)
    else:
        show_knowledge.recommendation(found, for_data=data is not None)


@with_options(reading=_ANY_DATA)
def profile(
    data: Annotated[Path, Argument(metavar="DATA", help=_DATA)],
    reading: Given,
    space: Annotated[
        str | None, Option(metavar="NAME", help="It settles whether a table is a graph.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the numbers by which a graph, a table or a set of images is compared with others."""
    from headstart.cli import show

    with show.warned():
        numbers = headstart.profile(data, space=space, **reading)
    print_json(numbers) if as_json else show.profile(numbers)


def _run(estimator: Any, file: Path, read: Callable[[], Any], out: Path, started: float) -> Any:
    """Its summary. Its warnings are in that too, and are printed from there."""
    from headstart.cli import show

    with show.progress() as progress, warnings.catch_warnings(action="ignore", category=UserWarning):
        progress(f"reading {file}", False)
        return estimator.run(read(), out, progress, started)
