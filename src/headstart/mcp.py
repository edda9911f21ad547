"""The library as tools for an agent, over MCP. It confines paths and bounds answers."""

import os
import threading
import time as clock
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import Field as Option
from dataclasses import dataclass
from itertools import accumulate, count
from pathlib import Path
from typing import Annotated, Any, Literal

from anyio import from_thread
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import Tool, ToolAnnotations
from pydantic import ConfigDict, Field, create_model

import headstart
from headstart.api.importing import Change
from headstart.api.knowledge_graph import KnowledgeGraph, Scored
from headstart.api.retrieval import Recommendation
from headstart.errors import InputError, on_command_line
from headstart.knowledge import cypher as queries
from headstart.knowledge.address import Address
from headstart.knowledge.domains import Value
from headstart.knowledge.graph import Knowledge
from headstart.options import (
    ClusterOptions,
    GraphOptions,
    RecommendOptions,
    SearchOptions,
    expanded,
    options_of,
)
from headstart.report.summaries import ClusterSummary, FitSummary
from headstart.transfer.relevance import Neighbour

_MOST_ITEMS, _MOST_TEXT, _MOST_ANSWER = 20, 500, 50_000
_REPORT_SECONDS = 0.5
# Many clients give up on a call after 60 s.
_DEFAULT_SECONDS = 45
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)

Top = Annotated[int, Field(ge=1, le=_MOST_ITEMS)]
Seconds = Annotated[
    float, Field(gt=0, le=3600, description="In seconds. Keep it below the time that your client waits.")
]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Data = Annotated[str, Field(description="A graph, a table or a folder of images, under the root folder.")]
Configuration = Annotated[dict[Name, Value], Field(min_length=1, max_length=100)]


def _annotation(option: Option) -> Any:
    """Files come as paths, kinds of column also as a mapping, and a lone column also as its name."""
    form = option.metadata["form"]
    kinds = {Path: str, list[str]: list[str] | str}
    kind = dict[str, str] | list[str] if option.name == "column" else kinds.get(form.type, form.type)
    kind = int | str if option.name == "k" else kind
    return Annotated[kind | None, Field(description=option.metadata["help"].partition(" In Python")[0])]


_READING = options_of(GraphOptions)
# `schema` is the name of a method of pydantic's models.
_READING_FIELDS: dict[str, Any] = {
    f"{each.name}_": (_annotation(each), Field(None, alias=each.name)) for each in _READING
}
Reading: Any = create_model(
    "Reading",
    __doc__="How to read a graph. Give only what is ambiguous.",
    __config__=ConfigDict(extra="forbid"),
    **_READING_FIELDS,
)
_OF_THE_SERVER = "time", "store", "workers", "ray", "config", "as_of"
_OPTIONS = {
    "fit": options_of(SearchOptions, without=_OF_THE_SERVER),
    "cluster": options_of(ClusterOptions, without=_OF_THE_SERVER),
    "recommend": options_of(RecommendOptions, without=[*_OF_THE_SERVER, "top"]),
}
"""For the tools that have a parameter `options`, what stands in its place."""
_FILES = {each.name for each in _READING if each.metadata["form"].type is Path}


@dataclass
class Profiled:
    profile: dict[str, float]
    notes: list[str]


@dataclass
class Suggestion:
    """`design` can be passed to `fit`. `merit` is its relevance, or a clustering algorithm's mean index."""

    description: str
    merit: float
    design: dict[str, Any] | None


@dataclass
class Suggested:
    designs: list[Suggestion]
    similar: list[Neighbour]
    notes: list[str]


@dataclass
class Fitted:
    metric: str
    score: float | None
    interval: list[float] | None
    baselines: dict[str, float | None]
    model: list[str]
    trials: int
    warnings: list[str]
    folder: str


@dataclass
class Cluster:
    rows: int
    traits: list[str]


@dataclass
class Clustered:
    method: str
    count: int
    largest: list[Cluster]
    stability: float | None
    warnings: list[str]
    folder: str


class Tools:
    """Paths are relative to `root`, which must be the working folder, and never lead out of it."""

    def __init__(self, root: Path, store: str | None) -> None:
        self._root, self._store = root.resolve(), store
        self._noting = threading.Lock()
        self._folders: dict[Path, threading.Lock] = {}

    def profile(self, data: Data, reading: Reading | None = None, space: str | None = None) -> Profiled:
        """The numbers by which a graph, a table or a set of images is compared with others."""
        with self._noted() as notes:
            numbers = headstart.profile(self._path(data), space=space, **self._reading(reading))
        return Profiled(numbers, notes)

    def recommend(
        self, options: dict[str, Any], data: Data | None = None, reading: Reading | None = None, top: Top = 5
    ) -> Suggested:
        """Designs for a graph or images, or clustering algorithms for a table. Nothing is trained."""
        with self._noted() as notes:
            asked = options | self._reading(reading)
            found = headstart.recommend(data and self._path(data), store=self._store, top=top, **asked)
        if isinstance(found, Recommendation):
            parts = "space", "config", "settings"
            designs = [
                Suggestion(
                    item.design.description, item.relevance, {p: getattr(item.design, p) for p in parts}
                )
                for item in found.designs
            ]
        else:
            designs = [Suggestion(each.algorithm, each.score, None) for each in found.algorithms]
        return Suggested(_fitting(designs), _fitting(found.similar[:5]), notes)

    def similar_datasets(
        self,
        dataset: str,
        reading: Reading | None = None,
        space: str | None = None,
        measure: str | None = None,
        top: Top = 10,
    ) -> list[Neighbour]:
        """The known datasets that are most like a file, or like the known dataset of this name."""
        with self._noted():
            given = path if (path := self._path(dataset)).exists() else dataset
            return self._knowledge().similar_datasets(
                given, space=space, measure=measure, top=top, **self._reading(reading)
            )

    def best_models(self, dataset: Name, space: str | None = None, top: Top = 5) -> list[Scored]:
        """The configs with the best validation scores on a known dataset."""
        with _readable():
            return _fitting(self._knowledge().best_models(dataset, space=space, top=top))

    def similar_models(
        self,
        config: Configuration,
        space: str,
        by: Literal["design", "performance"] = "design",
        top: Top = 10,
    ) -> list[Scored]:
        """Known configs like this one, by the choices that they share or by their scores across datasets."""
        with _readable():
            return _fitting(self._knowledge().similar_models(config, space=space, by=by, top=top))

    def query(
        self, context: Context, cypher: str | None = None, limit: Annotated[int, Field(ge=1, le=500)] = 50
    ) -> queries.Answer:
        """Answer a Cypher query that only reads the knowledge graph. Without one, show the graph's schema."""
        with _readable():
            _reporter(context)("bringing the graph up to date", True)
            knowledge = Knowledge(self._store)
            answer = (
                queries.query(knowledge, cypher, None, limit, 30) if cypher else queries.schema(knowledge)
            )
        rows = _fitting(answer.rows)
        return queries.Answer(answer.columns, rows, answer.truncated or len(rows) < len(answer.rows))

    def fit(
        self,
        context: Context,
        graph: Data,
        out: str,
        options: dict[str, Any],
        reading: Reading | None = None,
        time: Seconds = _DEFAULT_SECONDS,
        design: dict[str, Any] | None = None,
    ) -> Fitted:
        """Train and score a model of the nodes' classes, tags or numbers.

        It writes predictions.csv and report.html into the folder `out`. It searches for `time` seconds, or
        trains the `design` that `recommend` gave. If it is cancelled, the same call goes on from its trials.
        """
        from headstart.api.node_estimators import NodeEstimator

        started = clock.time()
        with _readable(), self._turn_at(out) as folder:
            model = NodeEstimator(time=time, config=design, store=self._store, **options)
            read = headstart.read_graph(self._path(graph), **self._reading(reading))
            summary: FitSummary = model.run(read, folder, _reporter(context), started)
        search = summary.search
        return Fitted(
            metric=search.metric,
            score=search.test.score,
            interval=list(search.test.interval) if search.test.interval else None,
            baselines={name: baseline.score for name, baseline in search.baselines.items()},
            model=[member.design.description for member in search.winner.members],
            trials=len(search.trials),
            warnings=_bounded([*summary.warnings, *summary.dataset.notes]),
            folder=str(folder.relative_to(self._root)),
        )

    def cluster(
        self,
        context: Context,
        table: Data,
        out: str,
        options: dict[str, Any],
        time: Seconds = _DEFAULT_SECONDS,
    ) -> Clustered:
        """Cluster the rows of a table, and write clusters.csv and report.html into the folder `out`."""
        started = clock.time()
        with _readable(), self._turn_at(out) as folder:
            model = headstart.AutoClusterer(time=time, store=self._store, **self._confined(options))
            summary: ClusterSummary = model.run(self._path(table), folder, _reporter(context), started)
        largest = [
            Cluster(each.rows, _bounded(["{}: {} (others {})".format(*t.in_words) for t in each.traits]))
            for each in summary.clusters[:_MOST_ITEMS]
        ]
        return Clustered(
            method=summary.winner.description,
            count=summary.winner.clusters,
            largest=largest,
            stability=summary.stability,
            warnings=_bounded([*summary.warnings, *summary.dataset.notes]),
            folder=str(folder.relative_to(self._root)),
        )

    def record_result(
        self,
        space: Name,
        dataset: Name,
        config: Configuration,
        metric: Name,
        direction: Literal["maximize", "minimize"],
        score: float,
    ) -> Change:
        """Remember a validation score that was measured elsewhere. `space` names the kind of model."""
        with _readable():
            fact = {"space": space, "dataset": dataset, "metric": metric, "direction": direction}
            return self._knowledge().add_result(config=config, score=score, **fact)

    def _knowledge(self) -> KnowledgeGraph:
        return KnowledgeGraph(self._store)

    def _reading(self, reading: Reading | None) -> dict[str, Any]:
        return self._confined(reading.model_dump(exclude_none=True, by_alias=True) if reading else {})

    def _confined(self, options: dict[str, Any]) -> dict[str, Any]:
        if "split" in options:
            self._path(options["split"])
        return options | {name: self._path(options[name]) for name in _FILES & options.keys()}

    def _path(self, text: str) -> Path:
        """Also checked are what stands before a colon, as for a sheet, and the links in a folder."""
        stems = [text[:end] for end, character in enumerate(text) if character == ":"]
        try:
            path = (self._root / text).resolve()
            inside = path.is_relative_to(self._root) and path.is_dir()
            links = (entry for entry in path.rglob("*") if entry.is_symlink()) if inside else ()
            places = [path, *(entry.resolve() for entry in (*links, *(self._root / stem for stem in stems)))]
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"{text!r} is not a usable path: {error}.") from None
        if not all(place.is_relative_to(self._root) for place in places):
            raise InputError(f"{text} leads outside {self._root}, the only folder that these tools may use.")
        return path

    @contextmanager
    def _turn_at(self, out: str) -> Iterator[Path]:
        """The folder, once no other call has it. One that was cancelled may take a moment to let go."""
        folder = self._path(out)
        lock = self._folders.setdefault(folder, threading.Lock())
        while not lock.acquire(timeout=_REPORT_SECONDS):
            from_thread.check_cancelled()
        try:
            yield folder
        finally:
            lock.release()

    @contextmanager
    def _noted(self) -> Iterator[list[str]]:
        """The library's warnings stand in the list afterwards. Only one thread at a time can catch them."""
        notes: list[str] = []
        with self._noting, _readable(), warnings.catch_warnings(record=True, action="always") as caught:
            yield notes
        notes += _bounded(
            [str(warning.message) for warning in caught or () if warning.category is UserWarning]
        )


class _StrictServer(MCPServer):
    """Refuses unknown arguments. The SDK drops them, so a misplaced `label` or `time` would do nothing."""

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema["additionalProperties"] = False
        return tools

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        for tool in await self.list_tools():
            known = list(tool.input_schema["properties"])
            unknown = [argument for argument in arguments if argument not in known]
            if tool.name == name and unknown:
                inside = "reading" in known and unknown[0] in Reading.model_json_schema()["properties"]
                remedy = "It belongs inside `reading`." if inside else f"It takes {', '.join(known)}."
                raise ToolError(f"{name} has no argument {unknown[0][:_MOST_TEXT]!r}. {remedy}")
        return await super().call_tool(name, arguments, context)


def serve(root: Path, store: str | None) -> None:
    """Answer on standard input and output until the client leaves."""
    if not root.is_dir():
        raise InputError(f"--root {root} is not a folder.")
    # Relative paths would mean something else within the root.
    if os.environ.get("HEADSTART_HOME"):
        os.environ["HEADSTART_HOME"] = str(Path(os.environ["HEADSTART_HOME"]).expanduser().resolve())
    address = Address.parse(store)
    if address and address.path:
        store = str(address.path.resolve())
    tools = Tools(root, store)
    os.chdir(root)
    # Clients pass on little of the user's environment, so this may not be the store that their shell uses.
    instructions = (
        f"{headstart.__doc__} This server's store is {Address.parse(store) or 'none'}. For another, "
        "give --store or HEADSTART_HOME in the client's configuration."
    )
    server = _StrictServer("headstart", instructions=instructions, log_level="WARNING")
    writers = "fit", "cluster", "record_result"
    for name in (
        "profile",
        "recommend",
        "similar_datasets",
        "best_models",
        "similar_models",
        "query",
        *writers,
    ):
        tool = getattr(tools, name)
        tool = expanded(tool, {"options": _OPTIONS[name]}, _annotation) if name in _OPTIONS else tool
        server.add_tool(tool, annotations=_WRITES if name in writers else _READS)
    with on_command_line(False):  # A command starts the server, but its callers give keywords.
        server.run()


@contextmanager
def _readable() -> Iterator[None]:
    """Only a `ToolError`'s message reaches the client."""
    try:
        yield
    except InputError as error:
        raise ToolError(str(error)[: 4 * _MOST_TEXT]) from None


def _reporter(context: Context) -> Callable[[str, bool], None]:
    """Passes progress on, and ends the work if the client has cancelled the call."""
    steps, last = count(1), 0.0

    def report(line: str, finished: bool) -> None:
        nonlocal last
        from_thread.check_cancelled()
        if finished or clock.time() - last > _REPORT_SECONDS:
            last = clock.time()
            from_thread.run(context.report_progress, next(steps), None, line[:_MOST_TEXT])

    return report


def _fitting[T](items: Sequence[T]) -> list[T]:
    """The first items, as many as are short enough together."""
    sizes = accumulate(len(repr(item)) for item in items)
    return [item for item, size in zip(items, sizes, strict=True) if size <= _MOST_ANSWER]


def _bounded(texts: list[str]) -> list[str]:
    return [text[:_MOST_TEXT] for text in texts[:_MOST_ITEMS]]
