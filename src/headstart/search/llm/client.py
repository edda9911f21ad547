"""The one client, for any server that speaks OpenAI's chat protocol."""

import json
import math
import os
import sys
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from headstart.errors import InputError
from headstart.extras import require
from headstart.knowledge.address import without_secrets

KEY = "HEADSTART_LLM_KEY"
_OPENAI = "api.openai.com"
# OpenAI's own key goes to OpenAI, or stays on this machine.
_OPENAI_KEY_HOSTS = _OPENAI, "localhost", "127.0.0.1", "::1"
_PLAIN_HEADERS = {
    "accept",
    "accept-encoding",
    "authorization",
    "content-length",
    "content-type",
    "host",
    "user-agent",
}
_USUAL_WAIT = 1.0
_CONNECT_SECONDS, _CHECK_SECONDS = 3, 10
_MOST_CHARACTERS = 100_000
# Servers that need no key are given words such as `none`, which are no secret.
_LONGEST_DUMMY = 6

Messages = list[dict[str, str]]


class _Reply(NamedTuple):
    text: str
    ending: str
    refused: bool


class Fault(Exception):
    """A request that gave no usable design. It is counted by `kind`, and `retry` says whether to ask again.

    With `wait` the fault is the server's, and the same request may be sent again after so many seconds.
    """

    def __init__(self, kind: str, detail: str, *, retry: bool = True, wait: float | None = None) -> None:
        super().__init__(detail)
        self.kind, self.retry, self.wait = kind, retry, wait


@dataclass(eq=False)
class LanguageModel:
    """A server and a model. With `show`, each request's body is printed to standard error as it is sent."""

    url: str = field(repr=False)
    model: str
    show: bool = False
    _checked: bool = False
    _takes_schema: bool = True

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise InputError("The URL must be the base address of the API, like http://localhost:8080/v1.")
        require("openai", "llm", "An LLM strategy")

    def check(self, seconds: float) -> None:
        """Refuse a wrong address, key or model. The request holds none of the user's data."""
        if self._checked:
            return
        try:
            body = {"messages": [{"role": "user", "content": "Say OK."}], "max_tokens": 1}
            self._request(body, min(seconds, _CHECK_SECONDS))
        except Fault as fault:
            # Some models take no limit on their tokens, which they can only say if all else is right.
            lasting = fault.kind in ("unreachable", "rejected", "bad request", "out of quota")
            if lasting and "max_tokens" not in str(fault):
                raise InputError(
                    f"The model {self.model} at {without_secrets(self.url)} cannot be used: {fault}. "
                    f"Check the URL, the model's name and the key in {KEY}."
                ) from None
            if fault.kind == "timed out":
                return
        self._checked = True

    def ask(self, messages: Messages, schema: dict[str, Any], deadline: float) -> str:
        """The model's reply, by `deadline`, a `time.time()`. Raises `Fault`."""
        form = {"type": "json_schema", "json_schema": {"name": "design", "strict": True, "schema": schema}}
        try:
            body = {"messages": messages, **({"response_format": form} if self._takes_schema else {})}
            reply = self._request(body, deadline - time.time())
        except Fault as fault:
            if fault.kind != "bad request" or not self._takes_schema:
                raise
            reply = self._request({"messages": messages}, deadline - time.time())
            self._takes_schema = False  # The prompt repeats it.
        if reply.refused or reply.ending == "content_filter":
            raise Fault("refused", "the model declined to answer")
        if reply.ending == "length":
            raise Fault("truncated", "the reply was cut off; keep it short")
        return reply.text[:_MOST_CHARACTERS]

    def _request(self, body: dict[str, Any], seconds: float) -> _Reply:
        """A thread sends it, because the library's own time-out starts again with each byte that arrives."""
        body = {"model": self.model, **body}
        if seconds <= 0:
            raise Fault("timed out", "no time was left to ask", retry=False)
        if self.show:
            print(json.dumps(body), file=sys.stderr, flush=True)
        future: Future[_Reply] = Future()

        def send() -> None:
            try:
                future.set_result(self._send(body, seconds))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=send, daemon=True).start()
        try:
            return future.result(seconds)
        except TimeoutError:
            raise Fault("timed out", f"no reply came within {seconds:.0f} s", retry=False) from None

    def _send(self, body: dict[str, Any], seconds: float) -> _Reply:
        import openai

        timeout = openai.Timeout(seconds, connect=min(seconds / 2, _CONNECT_SECONDS))
        key = self._key or "none"
        try:
            with openai.OpenAI(
                base_url=self.url,
                api_key=key,
                # Or else one in OPENAI_CUSTOM_HEADERS would take its place.
                default_headers={"Authorization": f"Bearer {key}"},
                max_retries=0,
                http_client=openai.DefaultHttpxClient(event_hooks={"request": [_drop_openai_headers]}),
            ) as client:
                choice = client.chat.completions.create(**body, timeout=timeout).choices[0]
            message = choice.message
            return _Reply(str(message.content or ""), choice.finish_reason, bool(message.refusal))
        except openai.APIStatusError as error:
            status = error.status_code
            detail = f"status {status}, {self.redacted(error.message)[:300]}"
            if "insufficient_quota" in (error.code, error.type):
                raise Fault(
                    "out of quota", f"the account has no quota left ({detail})", retry=False
                ) from None
            if status == 429 or status >= 500:
                wait = _retry_after(error.response.headers)
                raise Fault("rate limited" if status == 429 else "server error", detail, wait=wait) from None
            raise Fault("bad request" if status in (400, 422) else "rejected", detail, retry=False) from None
        except openai.APIConnectionError as error:
            if isinstance(error, openai.APITimeoutError) and "Connect" not in type(error.__cause__).__name__:
                raise TimeoutError from None
            raise Fault("unreachable", "no server answers there", retry=False) from None
        except AttributeError, LookupError, TypeError, ValueError:
            raise Fault("rejected", "the reply is not a chat completion", retry=False) from None

    @property
    def _key(self) -> str:
        fallback = urlsplit(self.url).hostname in _OPENAI_KEY_HOSTS and os.environ.get("OPENAI_API_KEY")
        return (os.environ.get(KEY) or fallback or "").strip()

    def redacted(self, text: str) -> str:
        """A server may echo the key."""
        return text.replace(self._key, "[key]") if len(self._key) > _LONGEST_DUMMY else text


def _drop_openai_headers(request: Any) -> None:
    """For any server, the SDK adds the organisation, project and headers that OPENAI_ variables name."""
    if request.url.host != _OPENAI:
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]


def _retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks to be left alone. It may give a number or a date."""
    text = headers.get("retry-after", "")
    try:
        date = parsedate_tz(text)
        seconds = mktime_tz(date) - time.time() if date else float(text)
    except ValueError, OverflowError:
        return _USUAL_WAIT
    return _USUAL_WAIT if math.isnan(seconds) else max(seconds, 0)
