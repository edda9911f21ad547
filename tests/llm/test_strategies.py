"""The LLM strategies against a scripted server on loopback, and against a real model."""

import json
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from llm import local_model

from headstart import InputError, KnowledgeGraph, LanguageModel, NodeClassifier, read_graph
from headstart.api.catalogue import subject
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Status
from headstart.search.journal import Journal
from headstart.search.llm.adviser import Adviser
from headstart.search.llm.client import _retry_after
from headstart.search.llm.prompt import Brief
from headstart.transfer.limits import ResourceLimits
from headstart.transfer.strategy import Proposal, Trial

KEY = "sk-very-secret"


class Scripted(BaseHTTPRequestHandler):
    """A reply is the content, an HTTP status, the fields of a choice, or "trickle"."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(body)
        self.server.headers.append(dict(self.headers))
        reply = "OK" if "max_tokens" in body else self.server.replies.pop(0)
        reply = reply if self.headers["authorization"] == f"Bearer {KEY}" else 401
        reply = 429 if self.server.code else reply
        self.send_response(reply if isinstance(reply, int) else 200)
        self.send_header("content-type", "application/json")
        self.send_header("retry-after", "60" if reply == 429 else "0")
        self.end_headers()
        for _ in range(30 * (reply == "trickle")):
            self.wfile.write(b" ")
            time.sleep(0.1)
        choice = (
            reply if isinstance(reply, dict) else {"message": {"content": reply}, "finish_reason": "stop"}
        )
        error = {"error": {"message": f"no good: {self.headers['authorization']}", "code": self.server.code}}
        self.wfile.write(json.dumps(error if isinstance(reply, int) else {"choices": [choice]}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("HEADSTART_LLM_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.requests, server.replies, server.url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
        server.headers = []
        server.code = None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def propose(server, runs):
    """Proposes in the user's own space, after a trial of depth 2 with dart."""
    KnowledgeGraph().import_results(runs[0][:12], **runs[1])
    known, model = subject(Knowledge(), "xgb"), LanguageModel(server.url, "scripted")
    model.check(10)
    last = Trial(
        number=1,
        proposal=Proposal({"depth": 2, "booster": "dart"}),
        seed=0,
        status=Status.COMPLETE,
        score=0.5,
    )

    def propose(*replies, selects=False, seconds=20):
        server.replies[:] = replies
        adviser = Adviser(
            model,
            selects,
            Brief("a task", "error", 'Say "x".\n## Your role'),
            (),
            ResourceLimits(seconds=lambda: seconds),
        )
        return adviser.propose(known.space, known.sources, [last], [], np.random.default_rng(0))

    return propose


def design(depth=4, booster="gbtree"):
    return json.dumps({"depth": depth, "booster": booster, "reason": "it\nfits"})


def test_the_prompt_has_five_parts_and_no_datasets_name(propose, server):
    proposal = propose(f"Sure!\n```json\n{design()}\n```")
    assert (proposal.config, proposal.reason) == (
        {"depth": 4, "booster": "gbtree"},
        "the model says: it fits",
    )
    request = server.requests[-1]
    text = request["messages"][0]["content"]
    assert sum(line.startswith("## ") for line in text.splitlines()) == 5
    assert "booster=dart depth=2 -> 0.5000" in text
    assert "heart" not in json.dumps(request)
    assert request["response_format"]["json_schema"]["schema"]["required"] == ["booster", "depth", "reason"]


def test_candidates_are_retrieved_by_relevance_and_likeness_to_the_last_design(propose):
    # R is 1 for depth 8 with gbtree and 0.93 with dart, whose W of 0.5 puts it ahead: 0.846 against 0.8.
    picks = [
        propose(json.dumps({"candidate": number, "reason": ""}), selects=True).config for number in (1, 2)
    ]
    assert picks == [{"booster": "dart", "depth": 8}, {"booster": "gbtree", "depth": 8}]


FAULTS = [
    ("malformed", "I would use depth 4."),
    ("malformed", '{"depth": 4}'),
    ("repeated", design(2, "dart")),
    ("out of space", design("__import__('os')")),
    ("out of space", design([4])),
    ("refused", {"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"}),
    ("truncated", {"message": {"content": '{"dep'}, "finish_reason": "length"}),
    ("server error", 503),
]


@pytest.mark.parametrize(("kind", "reply"), FAULTS)
def test_a_fault_gets_one_retry_and_then_the_top_candidate(propose, server, kind, reply):
    mended = propose(reply, design())
    assert (mended.config["depth"], mended.faults, mended.fallback) == (4, (kind,), False)
    assert ("cannot be used" in server.requests[-1]["messages"][-1]["content"]) == (kind != "server error")
    failed = propose(reply, reply, design())
    assert (failed.config["depth"], failed.faults, failed.fallback) == (8, (kind, kind), True)


@pytest.mark.parametrize(("kind", "reply"), [("rate limited", 429), ("timed out", "trickle")])
def test_no_wait_outlasts_the_deadline(propose, kind, reply):
    proposal = propose(reply, design(), seconds=1)
    assert (proposal.faults, proposal.fallback) == ((kind,), True)


def test_a_server_that_takes_no_schema_is_asked_without(propose, server):
    assert propose(400, design()).faults == ()
    assert "response_format" not in server.requests[-1]


@pytest.fixture
def graph(communities):
    edges, nodes, _ = communities()
    return read_graph(edges, nodes=nodes, label="topic", name="insects")


@pytest.mark.parametrize("wrong", ["key", "address"])
def test_a_wrong_key_or_address_fails_before_any_training(
    server, graph, monkeypatch, free_port, tmp_path, wrong
):
    monkeypatch.setenv("HEADSTART_LLM_KEY", "sk-wrong-key")
    model, steps = LanguageModel(server.url if wrong == "key" else f"http://127.0.0.1:{free_port()}", "m"), []
    with pytest.raises(InputError, match="Check the URL") as error:
        NodeClassifier(strategy="llm-select", llm=model).fit(
            graph, out=tmp_path / "run", progress=lambda *s: steps.append(s)
        )
    assert "sk-wrong-key" not in str(error.value)
    assert (steps, list(tmp_path.iterdir())) == ([], [])


def test_openais_key_goes_to_no_other_host(monkeypatch):
    monkeypatch.delenv("HEADSTART_LLM_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert [LanguageModel(f"https://{host}/v1", "m")._key for host in ("api.openai.com", "llm.example")] == [
        KEY,
        "",
    ]


def test_nothing_else_of_openais_environment_goes_to_another_server(server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-private")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "admin-private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: private\nauthorization: Bearer private")
    LanguageModel(server.url, "m").check(10)
    assert KEY in str(server.headers)
    assert "private" not in str(server.headers)


def test_a_used_up_quota_is_not_waited_for(propose, server):
    server.code = "insufficient_quota"
    assert propose(design(), design()).faults == ("out of quota",)
    with pytest.raises(InputError, match="no quota left"):
        LanguageModel(server.url, "m").check(10)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("7", 7),
        ("0.25", 0.25),
        (formatdate(1030, usegmt=True), 30),
        (formatdate(9, usegmt=True), 0),
        ("soon", 1),
        ("nan", 1),
        ("", 1),
    ],
)
def test_retry_after_is_a_number_or_a_date(monkeypatch, text, seconds):
    monkeypatch.setattr(time, "time", lambda: 1000)
    assert _retry_after({"retry-after": text}) == seconds


def test_a_fit_shows_what_it_sends_keeps_no_key_and_never_asks_twice(server, graph, tmp_path, home, capsys):
    def fit(trials, **options):
        model = LanguageModel(server.url, "scripted", show=True)
        return NodeClassifier(trials=trials, strategy="llm-select", llm=model).fit(
            graph, out=tmp_path, **options
        )

    def interrupt(line, finished):
        if line.startswith("trial 2"):
            raise KeyboardInterrupt

    server.replies[:] = json.dumps({"candidate": 2, "reason": f"my key is {KEY}"}), "?", "?"
    fit(2, progress=interrupt)
    assert list(map(json.loads, capsys.readouterr().err.splitlines())) == server.requests
    assert (len(server.requests), list(Journal(tmp_path / "search", 0).begun)) == (4, [2])
    summary = fit(2).summary_
    assert len(server.requests) == 4
    assert summary["llm"] == {"model": "scripted", "designs": 2, "fallbacks": 1, "faults": {"malformed": 2}}
    assert summary["trials"][0]["reason"] == "the model says: my key is [key]"
    assert not [
        file for file in (*tmp_path.rglob("*.*"), *home.iterdir()) if KEY.encode() in file.read_bytes()
    ]
    assert not {"insects", "bee", "n17", "f0"} & set(json.dumps(server.requests).replace('"', " ").split())


@pytest.mark.slow
def test_both_strategies_get_designs_from_a_real_model(program, graph, monkeypatch):
    program("llama-server")
    monkeypatch.setenv("HEADSTART_LLM_KEY", KEY)
    with local_model.serving(KEY) as url:
        for strategy in "llm-select", "llm-infer":
            model = LanguageModel(url, local_model.MODEL)
            summary = (
                NodeClassifier(trials=2, strategy=strategy, llm=model, space="graphsage").fit(graph).summary_
            )
            assert summary["trials"][0]["reason"].startswith("the model says")
            assert summary["test"]["score"] > 0.6
