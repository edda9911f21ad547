"""A real client, over standard input and output."""

import json
import os
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters

from headstart import InputError
from headstart.mcp import Reading, Tools


@pytest.fixture
def root(communities, tmp_path):
    (root := tmp_path / "root").mkdir()
    for name, table in zip(("edges", "nodes"), communities(), strict=False):
        table.to_csv(root / f"{name}.csv", index=False)
    return root


@pytest.mark.slow
def test_an_agent_goes_from_a_csv_to_a_recommendation_to_a_fit(root):
    arguments, steps = ["-m", "headstart", "mcp", "--root", str(root)], []
    reading = {"nodes": "nodes.csv", "label": "topic"}

    async def note(progress, total, message):
        steps.append(message)

    async def session():
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:

            async def call(tool, /, **given):
                result = await client.call_tool(tool, given, progress_callback=note)
                return result.content[0].text if result.is_error else result.structured_content

            assert all(tool.output_schema for tool in (await client.list_tools()).tools)
            assert (await call("profile", data="edges.csv", reading=reading))["profile"]["node_count"] == 300
            design = (await call("recommend", data="edges.csv", reading=reading))["designs"][0]["design"]
            fitted = await call("fit", graph="edges.csv", reading=reading, out="run", design=design)
            assert fitted["score"] > fitted["baselines"]["features_only"]
            assert (await call("cluster", table="nodes.csv", out="groups", k=3, column={"f0": "id"}))[
                "count"
            ] == 3
            similar = await call("similar_datasets", dataset="edges.csv", reading=reading, top=2)
            assert similar["result"][0]["origin"] == "history"
            alike = await call("similar_models", config=design["config"], space="gnn", top=3)
            assert len(alike["result"]) == 3
            fact = {"space": "svm", "dataset": "iris", "metric": "f1", "direction": "maximize", "score": 0.9}
            assert (await call("record_result", config={"C": 0.5, "kernel": "rbf"}, **fact))["results"] == 1
            assert (await call("best_models", dataset="iris"))["result"][0]["config"] == {
                "C": 0.5,
                "kernel": "rbf",
            }
            answer = await call("query", cypher="MATCH (d:Data) RETURN d", limit=500)
            assert answer["truncated"]
            assert len(json.dumps(answer)) < 60_000
            assert "label=COL" in await call(
                "fit", graph="edges.csv", reading={"nodes": "nodes.csv"}, out="other"
            )
            amounts = {"nodes": "nodes.csv", "label": "f0"}
            assert (await call("fit", graph="edges.csv", reading=amounts, out="f0", time=1))["metric"] == "r2"
            assert "leads outside" in await call("profile", data="../private.csv")

    anyio.run(session)
    assert any(step.startswith("trial 1") for step in steps)
    assert (root / "run/predictions.csv").exists()


@pytest.mark.parametrize(
    "path", ["../private.csv", "{outside}", "link.csv", "link.csv:Sheet", "folder", "a/../../x"]
)
@pytest.mark.parametrize("role", ["data", "nodes", "split", "schema"])
def test_no_path_leads_out_of_the_root(root, path, role):
    (outside := root.parent / "private.csv").write_text("a,b\n1,2\n")
    (root / "folder").mkdir()
    for link in root / "link.csv", root / "folder/link.png":
        link.symlink_to(outside)
    given = {"data": "edges.csv", role: path.format(outside=outside)}
    with pytest.raises(Exception, match="leads outside") as error:
        Tools(root, "none").profile(given.pop("data"), Reading(**given))
    assert not isinstance(error.value, InputError)


def server_of(root, **environment):
    """As a client starts it, with little of the user's environment."""
    environment |= {"PYTHONPATH": os.pathsep.join(sys.path)}
    arguments = ["-m", "headstart", "mcp", "--root", root.name]
    return StdioServerParameters(command=sys.executable, args=arguments, env=environment, cwd=root.parent)


@pytest.mark.slow
def test_a_cancelled_fit_ends_and_leaves_its_folder_to_the_next_call(root):
    arguments = {"graph": "edges.csv", "reading": {"nodes": "nodes.csv", "label": "topic"}, "out": "run"}

    async def session():
        async with Client(server_of(root, HEADSTART_HOME="home")) as client:
            with anyio.CancelScope() as patience:

                async def give_up(progress, total, message):
                    if message.startswith("trial 2"):
                        patience.cancel()

                await client.call_tool("fit", arguments | {"time": 3600}, progress_callback=give_up)
            with anyio.fail_after(300):
                return await client.call_tool("fit", arguments | {"trials": 1})

    assert anyio.run(session).structured_content["trials"] >= 1
    assert (root / "run/predictions.csv").exists()


@pytest.mark.slow
def test_the_server_names_its_store_and_refuses_unknown_arguments(root):
    async def session():
        async with Client(server_of(root, HEADSTART_HOME="home")) as client:
            assert str(root.parent / "home/store.sqlite") in client.instructions
            tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            assert not any(schema["additionalProperties"] for schema in tools.values())
            assert tools["fit"]["properties"]["time"]["default"] < 60
            for unknown, remedy in ("label", "inside `reading`"), ("seconds", "It takes graph, out"):
                result = await client.call_tool("fit", {"graph": "edges.csv", "out": "run", unknown: "x"})
                assert result.is_error
                assert remedy in result.content[0].text

    anyio.run(session)
    assert not (root / "run").exists()
