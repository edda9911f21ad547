import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import optuna
import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("graphs.md", "prediction"),
        ("targets.md", "upper"),
        ("knowledge.md", "Evidence("),
        ("tuning.md", "'C'"),
        ("../README.md", " 0"),
        ("profile.md", "edge_homophily"),
        ("clustering.md", "median"),
    ],
)
def test_a_pages_python_examples_run(page, printed, communities, runs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for prefix, seed in ("", 0), ("new_", 1):
        edges, nodes, _ = communities(seed=seed)
        edges.to_csv(f"{prefix}edges.csv", index=False)
        nodes.to_csv(f"{prefix}nodes.csv", index=False)
    nodes.assign(price=nodes["f0"], topic=nodes["topic"] + np.where(nodes["f1"] > 0, ";new", "")).to_csv(
        "items.csv", index=False
    )
    nodes.to_csv("customers.csv", index=False)
    runs[0].to_csv("runs.csv", index=False)
    code = "".join(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))
    exec(code.replace("time=60", "trials=1"), {})
    assert printed in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize(("page", "printed"), [("architecture.md", "steps"), ("extending.md", "kappa")])
def test_the_examples_of_extension_run_as_a_script(page, printed, communities, tmp_path):
    edges, nodes, _ = communities()
    edges.to_csv(tmp_path / "edges.csv", index=False)
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    code = "".join(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, printed in done.stdout, "failed" in done.stderr) == (0, True, False), done.stderr


@pytest.mark.slow
def test_each_study_of_the_example_starts_better_than_a_cold_one(capsys):
    runpy.run_path(DOCS.parent / "examples/warm_start.py")
    scores = re.findall(r"warm (\S+) +cold (\S+)", capsys.readouterr().out)
    assert [float(warm) > float(cold) for warm, cold in scores] == [True] * 3


def test_every_link_leads_to_a_file_and_a_heading():
    for page in DOCS.parent / "README.md", *DOCS.glob("*.md"):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in (
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            )


@pytest.mark.slow
def test_the_commands_of_the_readme_and_the_knowledge_page_run(communities, runs, tmp_path):
    edges, nodes, _ = communities()
    for name, table in {
        "edges": edges,
        "new_edges": edges,
        "nodes": nodes,
        "new_nodes": nodes,
        "runs": runs[0],
    }.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    nodes.to_excel(tmp_path / "customers.xlsx", index=False)
    study = optuna.create_study(study_name="xgb-1", storage=f"sqlite:///{tmp_path}/studies.db")
    study.optimize(lambda trial: trial.suggest_int("depth", 1, 9), n_trials=2)
    text = (DOCS.parent / "README.md").read_text() + (DOCS / "knowledge.md").read_text()
    commands = re.findall(r'^headstart ((?:"[^"]*"|[^"\n])*)$', text, re.MULTILINE)
    for command in (line for line in commands if not line.startswith(("is ", "keeps "))):
        arguments = shlex.split(command.replace("--time 60", "--time 3"), comments=True)
        subprocess.run([sys.executable, "-m", "headstart", *arguments], cwd=tmp_path, check=True)
    assert (tmp_path / "predictions.csv").exists()
