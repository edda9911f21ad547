"""A million results in the store, beside a tenth of that: `python benchmarks/store_scale.py [--no-queries]`.

All are of one space. In `grid`, 1,000 configs recur on each dataset. In `sampled`, none does.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import headstart

ONE_HOP = "MATCH (:Data {name: 'set 7'})-[p:hasPerformance]->(m:Model) "
ONE_HOP += "RETURN m.config ORDER BY p.validation LIMIT 5"


def table(kind, count):
    rng, rows = np.random.default_rng(0), np.arange(count)
    columns = {
        "depth": rows % 10,
        "booster": np.array(["gbtree", "dart"])[rows // 10 % 2],
        "rate": rows // 20 % 50 / 100,
    }
    columns |= {"rate": rng.random(count).round(9)} if kind == "sampled" else {}
    return pd.DataFrame(
        columns | {"set": [f"set {n}" for n in rows // 1000], "loss": rng.random(count).round(5)}
    )


if __name__ == "__main__":
    queries = 0 if "--no-queries" in sys.argv else 2
    print("| Results | import | recommend | first query | warm query |")
    for kind in "grid", "sampled":
        for count in 100_000, 1_000_000:
            with tempfile.TemporaryDirectory() as folder:
                table(kind, count).to_csv(file := Path(folder, "runs.csv"), index=False)
                layout = (
                    "--space xgb --dataset set --metric loss --direction minimize --config depth,booster,rate"
                )
                commands = (
                    ["import", file, *layout.split()],
                    ["recommend", "--space", "xgb"],
                    *[["query", ONE_HOP]] * queries,
                )
                found = (
                    headstart(*command, env=os.environ | {"HEADSTART_HOME": folder}) for command in commands
                )
                cells = (f"{seconds:.1f} s, {gigabytes:.2f} GB" for seconds, gigabytes, _ in found)
                print(f"| {count:,}, {kind} | {' | '.join(cells)} |", flush=True)
