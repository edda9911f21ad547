"""The commands that take the user's data. Each imports what it needs when it runs, so `--help` is quick."""

import time as clock
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from headstart.cli.options import (
    DATA,
    GRAPH,
    Bipartite,
    Columns,
    Description,
    Exclude,
    Header,
    Id,
    Ignore,
    Json,
    Keep,
    Label,
    Labels,
    Missing,
    Name,
    Nodes,
    Ray,
    Schema,
    Sheet,
    Source,
    Space,
    Split,
    Store,
    Target,
    UnlabelledAs,
    Weight,
    Workers,
    print_json,
    reading_of,
)
from headstart.errors import InputError


def fit(
    graph: Annotated[Path, Argument(metavar="GRAPH", help=GRAPH)],
    out: Annotated[
        Path, Option(metavar="RUN", help="The folder for the results. The same command goes on there.")
    ],
    nodes: Nodes = None,
    labels: Labels = None,
    label: Label = None,
    id: Id = None,
    source: Source = None,
    target: Target = None,
    weight: Weight = None,
    ignore: Ignore = None,
    column: Columns = None,
    missing: Missing = None,
    schema: Schema = None,
    bipartite: Bipartite = None,
    header: Header = None,
    name: Name = None,
    unlabelled_as: UnlabelledAs = None,
    split: Split = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="accuracy, macro-f1, roc-auc or average-precision.")
    ] = None,
    time: Annotated[
        float | None, Option(metavar="SECONDS", help="For the whole command. 60 unless --trials is given.")
    ] = None,
    trials: Annotated[int | None, Option(metavar="N", help="How many models to train at most.")] = None,
    seed: Annotated[int, Option(metavar="N", help="For training. The split does not depend on it.")] = 0,
    patience: Annotated[
        int | None, Option(metavar="N", help="Stop after N trials without a new best.")
    ] = None,
    stop_at: Annotated[float | None, Option(metavar="SCORE", help="Stop at this validation score.")] = None,
    space: Annotated[
        str | None,
        Option(metavar="NAME", help="The designs: gnn, nas-bench-graph, graphsage or precomputed."),
    ] = None,
    strategy: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="pooled, kbg, cross-rf, grid, random, gp, sobol, tpe, llm-select or llm-infer.",
        ),
    ] = None,
    exclude: Exclude = None,
    as_of: Annotated[
        int | None, Option(metavar="N", help="See the store as it was at a summary's history.")
    ] = None,
    description: Description = None,
    llm_url: Annotated[
        str | None,
        Option(metavar="URL", help="An OpenAI-compatible API. The key is read from HEADSTART_LLM_KEY."),
    ] = None,
    llm_model: Annotated[str | None, Option(metavar="NAME", help="The model to ask there.")] = None,
    show_prompts: Annotated[bool, Option("--show-prompts", help="Print every request that is sent.")] = False,
    workers: Workers = None,
    ray: Ray = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="A run's config.json, to train without a search.")
    ] = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Train a node classifier, score it, and predict every node."""
    reading, started = reading_of(locals()), clock.time()
    from headstart.api.node_estimators import NodeClassifier
    from headstart.cli import show, show_nodes
    from headstart.graphs.reading import read_graph
    from headstart.search.llm.client import LanguageModel

    if bool(llm_url) != bool(llm_model):
        raise InputError("--llm-url and --llm-model go together. There is no default for either.")
    classifier = NodeClassifier(
        patience=patience,
        stop_at=stop_at,
        as_of=as_of,
        description=description,
        llm=LanguageModel(llm_url, llm_model, show_prompts) if llm_url and llm_model else None,
        workers=workers,
        ray=ray,
        time=time,
        trials=trials,
        metric=metric,
        seed=seed,
        space=space,
        strategy=strategy,
        exclude=exclude or (),
        config=config,
        store=store,
    )
    with show.progress() as progress, _summarised():
        progress(f"reading {graph}", False)
        summary = classifier.fit(
            read_graph(graph, **reading), out=out, progress=progress, started=started
        ).summary_
    print_json(summary) if as_json else show_nodes.fit(summary, out)


def cluster(
    table: Annotated[Path, Argument(metavar="TABLE", help="CSV, TSV, whitespace, ARFF, Parquet or xlsx.")],
    out: Annotated[Path, Option(metavar="RUN", help="The folder for the results.")],
    k: Annotated[str | None, Option("--k", metavar="N|MIN:MAX", help="The number of clusters.")] = None,
    id: Annotated[str | None, Option("--id", metavar="COL", help="The column that names the rows.")] = None,
    ignore: Ignore = None,
    keep: Keep = None,
    column: Columns = None,
    missing: Missing = None,
    schema: Schema = None,
    header: Header = None,
    name: Name = None,
    sheet: Sheet = None,
    time: Annotated[
        float | None, Option(metavar="SECONDS", help="After this, no more methods are tried.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="For the sample of rows.")] = 0,
    workers: Workers = None,
    ray: Ray = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Cluster the rows of a table, choosing the scaling, the algorithm and the number of clusters."""
    started = clock.time()
    from headstart.api.clusterer import AutoClusterer
    from headstart.cli import show, show_clusters

    clusterer = AutoClusterer(
        k=k,
        time=time,
        seed=seed,
        id=id,
        ignore=ignore or (),
        keep=keep or (),
        missing=missing or (),
        column=column or (),
        schema=schema,
        header=header,
        name=name,
        sheet=sheet,
        workers=workers,
        ray=ray,
        store=store,
    )
    with show.progress() as progress, _summarised():
        progress(f"reading {table}", False)
        summary = clusterer.fit(table, out=out, progress=progress, started=started).summary_
    print_json(summary) if as_json else show_clusters.clustering(summary, out)


def predict(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder that fit or cluster wrote.")],
    data: Annotated[
        Path, Argument(metavar="DATA", help="A graph, which may have new nodes and edges, or new rows.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The predictions: CSV, or Parquet if named so.")],
    nodes: Nodes = None,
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
    from headstart.api.recommendation import load
    from headstart.cli import show
    from headstart.runs.folder import ESCAPED, NAMES, read_job
    from headstart.runs.output import check_table_path, write_table

    check_table_path(out, keep=[data, nodes, labels, *(run / name for name in NAMES)])
    given = {name: file for name, file in {"nodes": nodes, "labels": labels}.items() if file}
    if (of_rows := read_job(run).get("task") == "clustering") and given:
        raise InputError(f"{run} holds clusters of a table, and --{min(given)} is for graphs.")
    with show.warned() as notes:
        table = load(run).predictions(data, force=force, **given)
        if out.suffix.casefold() != ".parquet" and "spellings" in table.attrs:
            table["prediction"] = table["prediction"].map(table.attrs["spellings"])
        if write_table(out, {name: table[name].to_numpy() for name in table}):
            warnings.warn(ESCAPED.format(remedy="--out FILE.parquet keeps them"), stacklevel=1)
    if as_json:
        unit, kinds, column = (
            ("rows", "clusters", "cluster") if of_rows else ("nodes", "classes", "prediction")
        )
        print_json(
            {"out": str(out), unit: len(table), kinds: table[column].value_counts().to_dict(), "notes": notes}
        )
    else:
        print(f"Wrote {len(table):,} predictions to {out}")


def recommend(
    data: Annotated[Path | None, Argument(metavar="[DATA]", help=DATA)] = None,
    top: Annotated[int, Option(metavar="N", help="How many to show.")] = 5,
    space: Space = None,
    strategy: Annotated[
        str | None,
        Option(metavar="NAME", help="kbg or pooled for a graph; pooled or dataset2graph for a table."),
    ] = None,
    exclude: Exclude = None,
    measure: Annotated[
        str | None, Option(metavar="NAME", help="Of similarity: ranks, kbg, l1, l2, pagerank or description.")
    ] = None,
    delta: Annotated[float | None, Option(metavar="S", help="Use only datasets this similar.")] = None,
    sources: Annotated[int | None, Option(metavar="N", help="Use only the N most similar datasets.")] = None,
    tau: Annotated[float | None, Option(metavar="R", help="Show only designs this relevant.")] = None,
    description: Description = None,
    nodes: Nodes = None,
    labels: Labels = None,
    label: Label = None,
    id: Id = None,
    source: Source = None,
    target: Target = None,
    weight: Weight = None,
    ignore: Ignore = None,
    unlabelled_as: UnlabelledAs = None,
    split: Split = None,
    keep: Keep = None,
    column: Columns = None,
    missing: Missing = None,
    schema: Schema = None,
    bipartite: Bipartite = None,
    header: Header = None,
    sheet: Sheet = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Rank designs for a graph or images, or clustering algorithms for a table, from what is known."""
    reading = reading_of(locals())
    from headstart.api import recommendation
    from headstart.cli import show, show_clusters, show_knowledge

    with show.warned():
        found: Any = recommendation.recommend(
            data,
            space=space,
            strategy=strategy,
            top=top,
            exclude=exclude or (),
            measure=measure,
            delta=delta,
            tau=tau,
            sources=sources,
            description=description,
            store=store,
            **reading,
        )
    if hasattr(found, "algorithms"):
        print_json(asdict(found)) if as_json else show_clusters.advice(found)
    else:
        print_json(found.summary()) if as_json else show_knowledge.recommendation(
            found, for_data=data is not None
        )


def profile(
    data: Annotated[Path, Argument(metavar="DATA", help=DATA)],
    space: Space = None,
    nodes: Nodes = None,
    labels: Labels = None,
    label: Label = None,
    id: Id = None,
    source: Source = None,
    target: Target = None,
    weight: Weight = None,
    ignore: Ignore = None,
    unlabelled_as: UnlabelledAs = None,
    split: Split = None,
    keep: Keep = None,
    column: Columns = None,
    missing: Missing = None,
    schema: Schema = None,
    bipartite: Bipartite = None,
    header: Header = None,
    sheet: Sheet = None,
    as_json: Json = False,
) -> None:
    """Print the numbers by which a graph, a table or a set of images is compared with others."""
    reading = reading_of(locals())
    from headstart.api import recommendation
    from headstart.cli import show

    with show.warned():
        numbers = recommendation.profile(data, space=space, **reading)
    print_json(numbers) if as_json else show.profile(numbers)


def _summarised() -> warnings.catch_warnings:
    """A fit's warnings are in its summary too, and are printed from there."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)
