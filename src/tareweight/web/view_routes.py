"""The pages of `tare view`. All their state is in the URL."""

from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import parse_qsl

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.render.links import build_url
from tareweight.store.project import Store
from tareweight.store.view.rows import load_rows
from tareweight.web.request_bodies import Note, read_json_body
from tareweight.web.templating import render_template
from tareweight.web.view_helpers import build_item_url
from tareweight.workflows.review.tasks import parse_key
from tareweight.workflows.review.workflow import resolve_rater_name
from tareweight.workflows.view.item_list import find_items, load_filter_choices, parse_filters
from tareweight.workflows.view.item_page import load_item_page, save_viewed_labels
from tareweight.workflows.view.judges import load_latest_tuning, load_locked_judges
from tareweight.workflows.view.runs import compare_runs, load_run_summaries, load_run_summary

_T = TypeVar("_T")
_Key = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{16}\Z")]
_Index = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class _LabelRequest(msgspec.Struct, forbid_unknown_fields=True):
    key: _Key
    rater: str
    choices: dict[str, str]  # by criterion
    note: Note = ""


class _ItemParameters(msgspec.Struct):
    key: _Key
    run: str = ""
    row: _Index | None = None
    list: str = ""  # the query of the list that the item was opened from
    index: _Index | None = None  # in that list


class _ListParameters(msgspec.Struct):
    page: _Index = 1
    open: _Index | None = None  # redirects to the item at this index


@dataclass(frozen=True)
class Page(Generic[_T]):
    entries: Sequence[_T]
    number: int
    start: int
    total_count: int


def select_page(request: Request, entries: Sequence[_T], size: int) -> Page[_T]:
    last_number = max((len(entries) + size - 1) // size, 1)
    number = min(max(_parse_parameters(request, _ListParameters).page, 1), last_number)
    start = (number - 1) * size
    return Page(entries[start : start + size], number, start, len(entries))


@dataclass(frozen=True)
class ViewHandlers:
    store: Store
    config: Config
    default_rater: str | None

    def build_routes(self) -> list[Route]:
        return [
            Route("/runs", self.get_runs),
            Route("/run", self.get_run),
            Route("/diff", self.get_diff),
            Route("/items", self.get_items),
            Route("/item", self.get_item),
            Route("/judges", self.get_judges),
            Route("/label", self.post_label, methods=["POST"]),
        ]

    def get_runs(self, request: Request) -> Response:
        page = select_page(request, self.store.runs.load_all(), 25)
        return self._render_page(
            "runs.html", page=page, runs=load_run_summaries(self.store, list(page.entries))
        )

    def get_run(self, request: Request) -> Response:
        run = load_run_summary(self.store, request.query_params.get("id", ""))
        return self._render_page(
            "run.html", run=run, run_ids=[record.id for record in self.store.runs.load_all()]
        )

    def get_diff(self, request: Request) -> Response:
        parameters = request.query_params
        run_ids = parameters.getlist("run")[::-1] or [
            parameters.get("before", ""),
            parameters.get("after", ""),
        ]
        if len(run_ids) != 2:
            raise InputError(f"Select two runs to compare, not {len(run_ids)}.")
        before, after = (load_run_summary(self.store, run_id) for run_id in run_ids)
        diff = compare_runs(self.store, before.record, after.record)
        shows_better = parameters.get("show", "better" if diff.better and not diff.worse else "") == "better"
        page = select_page(request, diff.better if shows_better else diff.worse, 25)
        rows = (load_rows(self.store, side, as_of_run=True) for side in zip(*page.entries, strict=True))
        return self._render_page(
            "diff.html",
            before=before,
            after=after,
            diff=diff,
            show="better" if shows_better else "worse",
            page=page,
            row_pairs=list(zip(*rows, strict=False)),
        )

    def get_items(self, request: Request) -> Response:
        parameters = {name: value for name, value in request.query_params.items() if value}
        query = {
            name: value for name, value in parameters.items() if name not in _ListParameters.__struct_fields__
        }
        if len(parameters) < len(request.query_params):  # a submitted form sends its empty fields too
            return RedirectResponse(build_url("items", **parameters), HTTPStatus.SEE_OTHER)
        filters = parse_filters(self.store, query)
        matches = find_items(self.store, self.config, filters)
        if (index := _parse_parameters(request, _ListParameters).open) is not None:
            rows = load_rows(self.store, matches.rows[index : index + 1], as_of_run=True)
            url = build_item_url(rows[0], query, index) if rows else build_url("items", **query)
            return RedirectResponse(url, HTTPStatus.SEE_OTHER)
        page = select_page(request, matches.rows, 50)
        return self._render_page(
            "items.html",
            query=query,
            filters=filters,
            choices=load_filter_choices(self.store, self.config),
            is_truncated=matches.is_truncated,
            page=page,
            rows=load_rows(self.store, page.entries, as_of_run=bool(filters.run)),
        )

    def get_item(self, request: Request) -> Response:
        parameters = _parse_parameters(request, _ItemParameters)
        return self._render_page(
            "item.html",
            item_page=load_item_page(
                self.store, self.config, parse_key(parameters.key), parameters.run, parameters.row
            ),
            list_query=dict(parse_qsl(parameters.list)),
            list_index=parameters.index,
            default_rater=self.default_rater,
        )

    def get_judges(self, _: Request) -> Response:
        judges = load_locked_judges(self.store, self.config)
        return self._render_page("judges.html", judges=judges, tuning=load_latest_tuning(self.store))

    async def post_label(self, request: Request) -> Response:
        body = await read_json_body(request, _LabelRequest)
        await run_in_threadpool(
            save_viewed_labels,
            self.store,
            self.config,
            parse_key(body.key),
            body.choices,
            rater=resolve_rater_name(body.rater),
            note=body.note.strip(),
        )
        return Response(status_code=HTTPStatus.NO_CONTENT)

    def _render_page(self, template_name: str, **values: Any) -> Response:
        return HTMLResponse(render_template(template_name, project=self.config.name, **values))


def _parse_parameters(request: Request, parameters_type: type[_T]) -> _T:
    try:
        return msgspec.convert(dict(request.query_params), parameters_type, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"Invalid URL parameter: {error}.") from None
