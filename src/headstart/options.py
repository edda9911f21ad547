"""Every group of options, declared once. The estimators, the command line and MCP are derived from these.

It imports nothing heavy, so that `headstart --help` is quick.
"""

import inspect
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate

type ColumnName = str | int
type File = str | os.PathLike[str]


@dataclass(frozen=True)
class Form:
    """How an option's value is given outside Python: its placeholder in the help, and its type."""

    placeholder: str | None
    type: Any = str


COLUMN, COLUMNS = Form("COL"), Form("COL", list[str])
FILE, FLAG, NAME = Form("FILE", Path), Form(None, bool), Form("NAME")
COUNT = Form("N", int)


def option(form: Form | None, help: str, default: Any = None) -> Any:
    """A field of a group. Without a `form`, only Python has it."""
    return field(default=default, metadata={"form": form, "help": help})


@dataclass(kw_only=True, eq=False, repr=False)
class Group:
    def given(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        return {each.name: value for each, value in values if not _is_default(value, each.default)}


def _is_default(value: Any, default: Any) -> bool:
    """An array or a data frame is not compared, since that would give another."""
    return value is default or (type(value) is type(default) and value == default)


@dataclass(kw_only=True, eq=False, repr=False)
class SchemaOptions(Group):
    """How to read any table."""

    column: Mapping[ColumnName, str] | Iterable[str] = option(
        Form("COL=KIND", list[str]),
        "What columns hold: number, category, ordered:a,b,c, text, date, date:dmy, tags, vector or id.",
        (),
    )
    missing: str | float | Iterable[str | float] = option(
        Form("VALUE", list[str]), "Further values that mean a blank, such as -999.", ()
    )
    schema: File | Mapping[str, Any] | None = option(
        FILE, "A run's schema.json, edited or not. The other options go before it."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class DatasetOptions(SchemaOptions):
    """How to read a graph or a table to cluster."""

    id: ColumnName | None = option(COLUMN, "The column of ids.")
    ignore: ColumnName | Iterable[ColumnName] = option(COLUMNS, "Columns to leave out.", ())
    header: bool | None = option(FLAG, "Whether the first row of the first file names its columns.")
    name: str | None = option(NAME, "What your store calls the dataset. By default the file's name.")


@dataclass(kw_only=True, eq=False, repr=False)
class GraphOptions(DatasetOptions):
    nodes: Any = option(FILE, "A table with a row for each node, or a matrix of features.")
    labels: Any = option(FILE, "A table of ids and labels. In Python also a dict, or an array.")
    label: ColumnName | Iterable[ColumnName] | None = option(
        COLUMNS, "The column to predict. Several yes/no columns, or a pattern such as tag_*, are tags."
    )
    source: ColumnName | None = option(COLUMN, "The column where edges start.")
    target: ColumnName | None = option(COLUMN, "The column where edges end.")
    weight: ColumnName | None = option(COLUMN, "The column of edge weights.")
    bipartite: bool | None = option(FLAG, "Whether the two ends are different kinds of node.")
    when: ColumnName | Iterable[ColumnName] = option(
        COLUMNS, "The time of each node, and of each edge. A node is predicted from what came before it.", ()
    )
    delay: str | float | None = option(
        Form("TIME"), "With when: how much later a label is known, such as 30d."
    )
    group: ColumnName | None = option(COLUMN, "Nodes with the same value stay on one side of every split.")
    unlabelled_as: str | float | None = option(Form("LABEL"), "The label of the nodes that have none.")
    split: Any = option(Form("COL|FILE[:INDEX]"), "Your own train, validation and test nodes.")


@dataclass(kw_only=True, eq=False, repr=False)
class TableOptions(DatasetOptions):
    keep: ColumnName | Iterable[ColumnName] = option(
        COLUMNS, "Columns to cluster on even if they look like ids, are mostly blank or are unrelated.", ()
    )
    sheet: str | None = option(NAME, "The sheet of a workbook.")


@dataclass(kw_only=True, eq=False, repr=False)
class StoreOptions(Group):
    store: Any = option(
        Form("PATH|URL"), "Your results: a file, postgresql://..., or none. By default in HEADSTART_HOME."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class RunOptions(StoreOptions):
    """What every estimator takes."""

    time: float | None = option(Form("SECONDS", float), "Seconds for the whole run.")
    seed: int = option(COUNT, "For training and sampling. The split of the labels does not depend on it.", 0)
    workers: int | None = option(COUNT, "How many processes share the work.")
    ray: str | None = option(Form("ADDRESS"), "A Ray cluster to work on.")


@dataclass(kw_only=True, eq=False, repr=False)
class ClusterOptions(TableOptions, RunOptions):
    k: int | tuple[int, int] | str | None = option(Form("N|MIN:MAX"), "The number of clusters.")


@dataclass(kw_only=True, eq=False, repr=False)
class KnowledgeOptions(StoreOptions):
    """Which knowledge to use."""

    exclude: str | Iterable[str] = option(
        Form("DATASET", list[str]), "Known datasets whose families are left out of the knowledge.", ()
    )
    description: str | None = option(Form("TEXT"), "The dataset in words.")


@dataclass(kw_only=True, eq=False, repr=False)
class SearchOptions(KnowledgeOptions, RunOptions):
    trials: int | None = option(
        COUNT,
        "How many models to train at most. With no limit, a fit ends when it expects no gain, or at 60 s.",
    )
    patience: int | None = option(COUNT, "Stop after so many trials in a row without a new best.")
    stop_at: float | None = option(Form("SCORE", float), "Stop at this validation score.")
    metric: Any = option(
        NAME,
        "For classes accuracy, macro-f1, roc-auc, average-precision or log-loss; for tags the last four or "
        "micro-f1; for numbers r2, mae, rmse or log-r2. In Python also a Metric.",
    )
    cutoff: str | float | None = option(
        Form("RULE"),
        "When to predict the rarer of two classes: above a probability such as 0.3, for top:100 or top:5% "
        "of the unlabelled nodes, or with cost:20 if a miss costs as much as 20 false alarms.",
    )
    space: str | None = option(NAME, "The designs: gnn, nas-bench-graph, graphsage or precomputed.")
    strategy: Any = option(
        NAME,
        "pooled, kbg, cross-rf, grid, random, gp, sobol, tpe, llm-select or llm-infer. In Python also a "
        "Strategy.",
    )
    as_of: int | None = option(COUNT, "See the store as an earlier run did: its summary's knowledge.history.")
    config: File | Mapping[str, Any] | None = option(FILE, "A run's config.json, to train without a search.")
    llm: Any = option(None, "The LanguageModel that the strategies llm-select and llm-infer ask.")
    families: Sequence[Any] = option(None, "Your own kinds of model, each a Family, to search as well.", ())


@dataclass(kw_only=True, eq=False, repr=False)
class RecommendOptions(KnowledgeOptions):
    top: int = option(COUNT, "How many to give.", 5)
    space: str | None = option(NAME, "Any that has results. It also settles whether a table is a graph.")
    strategy: str | None = option(NAME, "kbg or pooled for a graph; pooled or dataset2graph for a table.")
    measure: Any = option(
        NAME, "Of similarity: ranks, kbg, l1, l2, pagerank or description. In Python also a function."
    )
    delta: float | None = option(Form("S", float), "Use only datasets that are at least so similar.")
    sources: int | None = option(COUNT, "Use only so many of the most similar datasets.")
    tau: float | None = option(Form("R", float), "Give only designs that are at least so relevant.")


@dataclass(kw_only=True, eq=False, repr=False)
class ImportOptions(SchemaOptions):
    space: str | None = option(NAME, "Your name for this kind of model.")
    dataset: str | None = option(COLUMN, "The column that names each row's dataset.")
    name: str | None = option(
        NAME, "The one dataset that all are of. Otherwise a study's name is its dataset."
    )
    metric: str | None = option(COLUMN, "The column of validation scores, or a name for a study's value.")
    direction: str | None = option(Form("WORD"), "maximize or minimize. A study has its own.")
    config: str | Sequence[str] = option(Form("COL[,COL]", list[str]), "The columns of the parameters.", ())
    test: str | None = option(COLUMN, "The column of test scores.")
    cost: str | None = option(COLUMN, "The column of seconds.")
    profiles: Any = option(
        FILE, "A table with a row for each dataset: name, numbers, description and family."
    )
    studies: str | None = option(Form("PATTERN"), "Only the studies named like 'xgb-*'.")


def options_of(*groups: Any, without: Iterable[str] = ()) -> list[Field]:
    """The options of some groups, those of the most particular group first."""
    lineage = [base for group in groups for base in group.__mro__]
    names = dict.fromkeys(name for base in lineage for name in inspect.get_annotations(base))
    known = {each.name: each for group in groups for each in fields(group)}
    return [known[name] for name in names if name in known and name not in without]


def arguments_help(group: Any) -> str:
    """The group as lines of a docstring's section Args."""
    lines = (f"{each.name}: {each.metadata['help']}" for each in options_of(group))
    return "\n".join(
        textwrap.fill(line, 104, initial_indent=" " * 4, subsequent_indent=" " * 8) for line in lines
    )


def document(thing: Any, group: Any) -> None:
    """Put the group's options where the docstring has `{options}`."""
    text = inspect.cleandoc(thing.__doc__ or "")
    thing.__doc__ = text.replace("    {options}", arguments_help(group))


def takes[**P, Options, T](
    group: Callable[P, Options],
) -> Callable[[Callable[[Any, Options], T]], Callable[Concatenate[Any, P], T]]:
    """For a function of some data and a group of options: its callers give the options as keywords."""

    def decorate(function: Callable[[Any, Options], T]) -> Any:
        first = next(iter(inspect.signature(function).parameters.values()))
        signature = inspect.signature(function).replace(
            parameters=[first, *inspect.signature(group).parameters.values()]
        )

        @wraps(function)
        def call(*args: Any, **keywords: Any) -> T:
            given = signature.bind(*args, **keywords).arguments
            data = given.pop(first.name)
            return function(data, group(**given))  # type: ignore[call-arg]

        call.__signature__ = signature  # type: ignore[attr-defined]
        document(call, group)
        return call

    return decorate


def expanded[T](
    function: Callable[..., T], groups: Mapping[str, Sequence[Field]], annotate: Callable[[Field], Any]
) -> Callable[..., T]:
    """For a front end: the function with a parameter for each option, in place of one for each group.

    The function gets each group as a dict of the options that were given.
    """
    signature, parameters = inspect.signature(function), []
    for own in signature.parameters.values():
        offered = [each for each in groups.get(own.name, ()) if each.metadata["form"]]
        added = [
            inspect.Parameter(each.name, own.KEYWORD_ONLY, default=None, annotation=annotate(each))
            for each in offered
        ]
        parameters += added if own.name in groups else [own.replace(kind=own.KEYWORD_ONLY)]

    @wraps(function)
    def call(**given: Any) -> T:
        for name, group in groups.items():
            values = {each.name: given.pop(each.name, None) for each in group}
            given[name] = {option: value for option, value in values.items() if value is not None}
        return function(**given)

    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in parameters} | {
        "return": signature.return_annotation
    }
    return call
