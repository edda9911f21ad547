"""NATS-Bench's own files: a bz2 pickle for each cell. No code in them is ever run."""

import bz2
import io
import pickle
import pickletools
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

from headstart.errors import InputError
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.pack import Batch, table_of
from headstart.knowledge.records import Dataset, Result
from headstart.knowledge.space import Space
from headstart.tables.content import check_file

_MOST_BYTES = 16 << 20
# About ten times what a cell of the benchmark has.
_MOST_INSTRUCTIONS = 500_000
_MOST_RESULTS = 60
# Those whose argument has a fixed size, and names no amount of memory.
_PLAIN_OPCODES = (
    *("BINFLOAT", "BININT1", "BININT2", "BININT", "NONE", "NEWTRUE", "NEWFALSE"),
    *("MEMOIZE", "BINPUT", "BINGET", "LONG_BINGET", "MARK", "PROTO", "STACK_GLOBAL", "REDUCE", "BUILD"),
    *("EMPTY_DICT", "SETITEM", "SETITEMS", "EMPTY_LIST", "APPEND", "APPENDS"),
    *("EMPTY_TUPLE", "TUPLE1", "TUPLE2", "TUPLE3", "TUPLE"),
)
# The benchmark validates one dataset in separate runs on half of its training set, under a longer name.
_FOR_VALIDATION = "-valid"
_NUMBERS = {"f8": "<d", "f4": "<f", "i8": "<q", "i4": "<i"}


class _NumberType:
    """Stands in for `numpy.dtype`, whose own unpickling can describe arrays of objects."""

    def __init__(self, code: str, *flags: Any) -> None:
        self.format = _NUMBERS[code]

    def __setstate__(self, state: Any) -> None:
        pass


def _number(kind: _NumberType, data: bytes) -> float:
    return struct.unpack(kind.format, data)[0]


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return {}.copy  # It takes no arguments, so a pickle cannot have it copy a large list often.
            case "numpy", "dtype":
                return _NumberType
            case "numpy.core.multiarray" | "numpy._core.multiarray", "scalar":
                return _number
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not allowed")


@cache
def _small_pickle() -> re.Pattern[bytes]:
    """Matches a pickle of plain values in which no count or position is large.

    The unpickler reserves memory for whatever size an instruction names, before it reads on. Checking them
    with `pickletools.genops` would take several times as long as the whole import.
    """

    def counted(padding: bytes) -> bytes:
        """A length of under 256, and so many bytes."""
        lengths = (re.escape(bytes([size]) + padding) + b".{%d}" % size for size in range(256))
        return b"(?:%b)" % b"|".join(lengths)

    # Lengths and positions are little-endian.
    limited = {
        **dict.fromkeys(("SHORT_BINUNICODE", "SHORT_BINBYTES", "LONG1"), counted(b"")),
        "BINUNICODE": counted(b"\0\0\0"),
        "GLOBAL": rb"[^\n]*\n[^\n]*\n",
        "LONG_BINPUT": rb"..[\0-\x07]\0",
        "FRAME": rb"...\0{5}",
    }
    instructions = []
    for opcode in pickletools.opcodes:
        code = re.escape(opcode.code.encode("latin-1"))
        if opcode.name in limited:
            instructions.append(code + limited[opcode.name])
        elif opcode.name in _PLAIN_OPCODES:
            instructions.append(code + b".{%d}" % (opcode.arg.n if opcode.arg else 0))
    return re.compile(rb"(?:%b){0,%d}+\." % (b"|".join(instructions), _MOST_INSTRUCTIONS), re.DOTALL)


def _load(file: Path) -> Any:
    with bz2.open(file) as unpacked:
        data = unpacked.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES or not _small_pickle().fullmatch(data):
        raise ValueError("it is damaged or holds too much; use the archive with `simple` in its name")
    return _Unpickler(io.BytesIO(data)).load()


def read_native(path: Path, space: Space, knowledge: Knowledge) -> Batch:
    """A result for each cell, dataset and length of training: the last accuracy, as a mean over seeds."""
    if not path.is_dir():
        check_file(path)
    if not (files := sorted(path.rglob("[0-9]*.pickle.pbz2")) if path.is_dir() else [path]):
        raise InputError(
            f"{path} is a folder without NATS-Bench's NNNNNN.pickle.pbz2 files. Pass a table's file."
        )
    datasets: dict[str, Dataset] = {}

    def results(file: Path) -> list[Result]:
        try:
            found = (result for epochs, cell in _load(file).items() for result in rows(epochs, cell))
            first = list(islice(found, _MOST_RESULTS + 1))
            if len(first) > _MOST_RESULTS:
                raise ValueError(f"it has over {_MOST_RESULTS} results")
            return first
        except Exception as error:  # A damaged pickle can raise anything.
            raise InputError(
                f"{file} is not a cell of NATS-Bench's topology space: {error}. Nothing was imported."
            ) from None

    def rows(epochs: str, cell: dict[str, Any]) -> Iterator[Result]:
        for name, measures in _measures(cell).items():
            dataset = datasets.get(name) or datasets.setdefault(name, knowledge.named(name, space.name))
            means: dict[str, Any] = {what: fmean(values) for what, values in measures.items()}
            yield Result(
                dataset=dataset.fingerprint,
                space=space.name,
                space_version=space.version,
                config=space.canonical({"cell": cell["arch_str"]}),
                settings={"epochs": int(epochs)},
                metric="accuracy",
                run=f"{space.name}/{name.casefold()}/{int(epochs)} epochs",
                number=int(cell["arch_index"]),
                **means | {"parameters": round(means["parameters"])},
            )

    # Most of the time goes to bz2, which lets other threads run.
    with ThreadPoolExecutor(4) as pool:
        table = table_of(result for each in pool.map(results, files) for result in each)
    return Batch(list(datasets.values()), table)


def _measures(cell: dict[str, Any]) -> dict[str, dict[str, list[float]]]:
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (name, _), run in cell["all_results"].items():
        own, last = found[name.removesuffix(_FOR_VALIDATION)], run["epochs"] - 1
        scores = {
            part: run["eval_acc1es"].get(f"{part}@{last}") for part in ("x-valid", "x-test", "ori-test")
        }
        own["parameters"].append(1e6 * run["params"])
        if scores["x-valid"] is not None:
            own["validation"].append(scores["x-valid"])
        if not name.endswith(_FOR_VALIDATION):
            own["test"].append(scores["ori-test"] if scores["x-test"] is None else scores["x-test"])
    return found
