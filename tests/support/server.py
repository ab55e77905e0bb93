"""A stub judge on loopback that implements the wire format of each hosted provider, and both batch APIs.

    with JudgeServer(lambda prompt: "Fine.\\nPASS") as server:
        judge = Judge("openai/judge", base_url=server.url)

The function, sync or async, returns the response text, a `StubResponse` or an `InjectedError`.
"""

import asyncio
import inspect
import itertools
import json
import random
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import Thread

from aiohttp import web


@dataclass
class StubResponse:
    """A completion. `usage` overrides the estimated token counts, with the wire format's field names."""

    text: str | None
    finish_reason: str = "stop"
    usage: dict | None = None
    logprobs: list | None = None  # OpenAI's `logprobs.content`
    service_tier: str | None = None


@dataclass
class InjectedError:
    """An error response. A string `body` is sent verbatim, and any other value as JSON."""

    status: int = 500
    body: object = field(default_factory=lambda: {"error": {"message": "something broke"}})
    headers: dict = field(default_factory=dict)


CONNECTION_RESET, NO_RESPONSE = InjectedError(body="reset"), InjectedError(body="stall")
ENDLESS_BODY = InjectedError(body="endless")
RETRYABLE_ERRORS = (
    InjectedError(429, {"error": {"message": "slow down"}}, {"retry-after-ms": "10"}),
    InjectedError(500),
    InjectedError(529, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
    InjectedError(200, {"error": {"message": "busy"}}),
    InjectedError(200, '{"choices": [{"mess'),
    CONNECTION_RESET,
    NO_RESPONSE,
)


def make_api_error(status, message, headers=None, **fields):
    return InjectedError(status, {"error": {"message": message, **fields}}, headers or {})


def make_random_error_injector(error_rate, seed=0):
    """Return a `server.fault` that fails `error_rate` of the requests with a random retryable error."""
    rng = random.Random(seed)
    return lambda request: rng.choice(RETRYABLE_ERRORS) if rng.random() < error_rate else None


@dataclass
class RecordedRequest:
    """A completion request as the server received it."""

    path: str
    headers: dict
    body: dict
    raw_body: bytes = b""
    received_at: float = field(default_factory=time.monotonic)

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


@dataclass
class StubBatch:
    id: str
    is_anthropic: bool
    bodies: dict  # by custom id
    metadata: dict | None = None
    created: float = field(default_factory=time.time)
    status: str = "in_progress"
    errors: list = field(default_factory=list)
    lines: dict = field(default_factory=lambda: {"output": [], "error": []})


class JudgeServer:
    def __init__(self, judge=lambda prompt: "Fine.\nPASS", *, version=None, delay=0.0, tls=None, port=0):
        self.judge = judge
        self.version = version  # the reported model; None echoes the requested one
        self.delay = delay  # seconds before each reply
        self.fault = lambda request: None  # maps a `RecordedRequest` to an `InjectedError` or None
        self.after_submit = lambda: None  # an `InjectedError` is sent after the batch is created
        self.requests = []  # every completion request, including failed ones
        self.batches = []
        self.batch_queue_limit = None  # the requests that open batches may hold together
        self.deleted_files = set()
        self.in_flight = self.max_in_flight = 0
        self._tls = tls
        self._port = port
        self._files = {}
        self._id_counter = itertools.count(1)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.origin = f"http{'s' * bool(self._tls)}://127.0.0.1:{self._run_on_loop(self._start_listening())}"
        self.url = f"{self.origin}/v1"  # Azure and Anthropic take the origin alone
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            self._run_on_loop(self._runner.cleanup())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    @property
    def prompts(self):
        return [request.prompt for request in self.requests]

    def build_environment(self, key="test-key-0123456789"):
        """The variables that point every provider's SDK at this server."""
        keys = dict.fromkeys(("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "ANTHROPIC_API_KEY"), key)
        return keys | {
            "OPENAI_BASE_URL": self.url,
            "AZURE_OPENAI_ENDPOINT": self.origin,
            "ANTHROPIC_BASE_URL": self.origin,
        }

    def finish_batches(self, *, expire_after=None, fail=None):
        """Complete the open batches, expire them after `expire_after` rows, or fail them with `fail`."""
        for batch in self.batches:
            if batch.status != "in_progress":
                continue
            if fail:
                batch.status, batch.errors = "failed", [fail]
                continue
            batch.status = "completed" if expire_after is None else "expired"
            for index, (name, body) in enumerate(batch.bodies.items()):
                expired = expire_after is not None and index >= expire_after
                result = (
                    None
                    if expired
                    else self._run_on_loop(
                        self._generate_result(RecordedRequest("batch", {}, body), batch.is_anthropic)
                    )
                )
                line = (_build_anthropic_batch_line if batch.is_anthropic else _build_openai_batch_line)(
                    result
                )
                kind = "output" if batch.is_anthropic or isinstance(result, dict) else "error"
                batch.lines[kind].insert(0, {"custom_id": name, **line})

    def _run_on_loop(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start_listening(self):
        app = web.Application(client_max_size=2**30)
        app.add_routes(
            [
                web.post("/v1/chat/completions", self._handle_completion),
                web.post("/openai/deployments/{name}/chat/completions", self._handle_completion),
                web.post("/openai/v1/chat/completions", self._handle_completion),
                web.post("/v1/messages", self._handle_completion),
                web.post("/model/{name}/invoke", self._handle_completion),
                web.post("/v1/projects/{name:.*}:rawPredict", self._handle_completion),
                web.post("/v1/files", self._handle_upload),
                web.get("/v1/files/{id}.{kind}/content", self._handle_batch_results),
                web.get("/v1/messages/batches/{id}/results", self._handle_batch_results),
            ]
        )
        for path in ("/v1/batches", "/v1/messages/batches"):
            app.add_routes(
                [
                    web.post(path, self._handle_create_batch),
                    web.get(path, self._handle_list_batches),
                    web.get(path + "/{id}", self._handle_get_batch),
                ]
            )
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, backlog=1024, ssl_context=self._tls).start()
        return self._runner.addresses[0][1]

    async def _handle_completion(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        recorded = RecordedRequest(request.path_qs, headers, await request.json(), await request.read())
        self.requests.append(recorded)
        self.in_flight += 1
        self.max_in_flight = max(self.max_in_flight, self.in_flight)
        try:
            result = await self._generate_result(recorded, not request.path.endswith("/chat/completions"))
        finally:
            self.in_flight -= 1
        return await _send_response(request, result)

    async def _generate_result(self, recorded, is_anthropic):
        if fault := self.fault(recorded):
            return fault
        if self.delay:
            await asyncio.sleep(self.delay)
        stub = self.judge(recorded.prompt)
        stub = await stub if inspect.isawaitable(stub) else stub
        if isinstance(stub, InjectedError):
            return stub
        stub = stub if isinstance(stub, StubResponse) else StubResponse(stub)
        tokens = len(recorded.prompt) // 4 + 1, len(stub.text or "") // 4 + 1
        model = self.version or recorded.body.get("model")
        return (_build_anthropic_response if is_anthropic else _build_openai_response)(stub, model, *tokens)

    async def _handle_upload(self, request):
        form = await request.post()
        assert form["purpose"] == "batch"
        name = f"file-{next(self._id_counter)}"
        self._files[name] = [json.loads(line) for line in form["file"].file]
        return web.json_response({"id": name, "object": "file"})

    async def _handle_create_batch(self, request):
        body = await request.json()
        if is_anthropic := "messages" in request.path:
            bodies = {row["custom_id"]: row["params"] for row in body["requests"]}
        else:
            bodies = {row["custom_id"]: row["body"] for row in self._files[body["input_file_id"]]}
        self.batches.append(
            batch := StubBatch(f"batch_{next(self._id_counter)}", is_anthropic, bodies, body.get("metadata"))
        )
        enqueued_count = sum(len(each.bodies) for each in self.batches if each.status == "in_progress")
        if self.batch_queue_limit is not None and enqueued_count > self.batch_queue_limit:
            batch.status = "failed"
            batch.errors = [{"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}]
        return await _send_response(request, self.after_submit() or _describe_batch(batch))

    async def _handle_list_batches(self, request):
        return web.json_response(
            {"data": [_describe_batch(b) for b in reversed(self.batches)], "has_more": False}
        )

    async def _handle_get_batch(self, request):
        return web.json_response(_describe_batch(self._find_batch(request)))

    async def _handle_batch_results(self, request):
        if request.match_info["id"] in self.deleted_files:
            raise web.HTTPNotFound
        lines = self._find_batch(request).lines[request.match_info.get("kind", "output")]
        return web.Response(text="".join(json.dumps(line) + "\n" for line in lines))

    def _find_batch(self, request):
        for batch in self.batches:
            if batch.id == request.match_info["id"]:
                return batch
        raise web.HTTPNotFound


async def _send_response(request, result):
    if result is NO_RESPONSE:
        await asyncio.Event().wait()
    if result is ENDLESS_BODY:
        response = web.StreamResponse()
        response.enable_compression()
        await response.prepare(request)
        with suppress(ConnectionError):
            while True:
                await response.write(b" " * 2**20)
                await asyncio.sleep(0)
        return response
    if result is CONNECTION_RESET:
        request.transport.abort()
    if not isinstance(result, InjectedError):
        return web.json_response(result)
    text = result.body if isinstance(result.body, str) else json.dumps(result.body)
    return web.Response(
        status=result.status, text=text, headers=result.headers, content_type="application/json"
    )


def _build_openai_response(stub, model, input_tokens, output_tokens):
    message = {"role": "assistant", "content": stub.text}
    if stub.finish_reason == "refusal":
        message = {"role": "assistant", "content": None, "refusal": stub.text}
    finish_reason = "stop" if stub.finish_reason == "refusal" else stub.finish_reason
    usage = {
        "prompt_tokens": input_tokens,
        "completion_tokens": output_tokens,
        "total_tokens": input_tokens + output_tokens,
    }
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [
            {
                "index": 0,
                "message": message,
                "finish_reason": finish_reason,
                "logprobs": stub.logprobs and {"content": stub.logprobs},
            }
        ],
        "service_tier": stub.service_tier,
        "usage": usage if stub.usage is None else stub.usage,
    }


def _build_anthropic_response(stub, model, input_tokens, output_tokens):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": stub.text}] if stub.text else [],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens"}.get(stub.finish_reason, "refusal"),
        "usage": {"input_tokens": input_tokens, "output_tokens": output_tokens}
        if stub.usage is None
        else stub.usage,
    }


def _build_openai_batch_line(result):
    if result is None:
        return {"response": None, "error": {"code": "batch_expired", "message": "Not run in time."}}
    status, body = (result.status, result.body) if isinstance(result, InjectedError) else (200, result)
    return {"response": {"status_code": status, "body": body}, "error": None}


def _build_anthropic_batch_line(result):
    if result is None:
        return {"result": {"type": "expired"}}
    if not isinstance(result, InjectedError):
        return {"result": {"type": "succeeded", "message": result}}
    kind = "invalid_request_error" if result.status == 400 else "api_error"
    return {
        "result": {
            "type": "errored",
            "error": {"type": "error", "error": {"type": kind, **result.body["error"]}},
        }
    }


def _describe_batch(batch):
    request_count, is_running = len(batch.bodies), batch.status == "in_progress"
    if batch.is_anthropic:
        return {
            "id": batch.id,
            "processing_status": "in_progress" if is_running else "ended",
            "created_at": datetime.fromtimestamp(batch.created, UTC).isoformat(),
            "request_counts": {
                "processing": request_count * is_running,
                "succeeded": request_count * (not is_running),
            },
        }
    return {
        "id": batch.id,
        "status": batch.status,
        "created_at": int(batch.created),
        "metadata": batch.metadata,
        "errors": {"data": batch.errors} if batch.errors else None,
        "request_counts": {"total": request_count, "completed": len(batch.lines["output"]), "failed": 0},
        **{f"{kind}_file_id": f"{batch.id}.{kind}" if lines else None for kind, lines in batch.lines.items()},
    }
