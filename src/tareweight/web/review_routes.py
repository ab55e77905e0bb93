"""The routes of the review page. The server renders all HTML, and the script only inserts it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from tareweight.core.errors import InputError
from tareweight.web.request_bodies import Note, read_json_body
from tareweight.web.templating import render_template
from tareweight.workflows.review.history import MAX_LISTED_GRADES, search_past_grades
from tareweight.workflows.review.queue_kinds import QUEUE_KINDS, QueueKind
from tareweight.workflows.review.reviewer_session import Draft, ReviewerSession
from tareweight.workflows.review.tasks import Ticket
from tareweight.workflows.review.workflow import ReviewContext, resolve_rater_name


class ReviewAction(msgspec.Struct, forbid_unknown_fields=True):
    """The body of `POST /action`. `open`, `history` and `edit` only request a screen."""

    action: Literal["open", "grade", "skip", "undo", "more", "note", "history", "edit", "correct"]
    mode: QueueKind
    rater: str
    client_id: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-z]{1,64}\Z")]
    ticket: str = ""
    choices: dict[str, str] = {}  # by criterion
    note: Note = ""
    search: str = ""
    ignore_quota: bool = False


def build_review_routes(review: ReviewContext, default_rater: str | None) -> list[Route]:
    handlers = _ReviewHandlers(review, default_rater)
    return [Route("/review", handlers.get_page), Route("/action", handlers.post_action, methods=["POST"])]


class _ReviewHandlers:
    def __init__(self, review: ReviewContext, default_rater: str | None) -> None:
        self._review = review
        self._default_rater = default_rater
        self._has_pairs = review.should_review_pairs()
        # Requests wait on this lock instead of the queue's, so that they hold no database connection.
        self._lock = threading.Lock()

    def get_page(self, request: Request) -> Response:
        mode = request.query_params.get("mode")
        page = render_template(
            "review.html",
            project=self._review.config.name,
            queue_kind=mode if mode in QUEUE_KINDS else self._review.queue_kind,
            default_rater=self._default_rater,
        )
        return HTMLResponse(page)

    async def post_action(self, request: Request) -> Response:
        action = await read_json_body(request, ReviewAction)
        return HTMLResponse(await run_in_threadpool(self._apply_action, action))

    def _apply_action(self, request: ReviewAction) -> str:
        """Apply the action, and return the HTML of the next screen."""
        request.rater, request.note = resolve_rater_name(request.rater), request.note.strip()
        with self._lock:
            if request.action in ("open", "undo", "more"):
                return self._render_queue(request)
            if request.action == "history":
                return self._render_history(request)
            ticket = Ticket.from_text(request.ticket)
            if ticket is None:
                raise InputError(f"Invalid `ticket`: {request.ticket!r}.")
            # The change has its own transaction, so that a later error cannot roll it back.
            with self._open_session(request, ticket.queue_kind, ticket.has_pairs) as session:
                screen = _apply_item_action(session, ticket, request)
            if screen is not None:
                return screen
            return (
                self._render_history(request) if request.action == "correct" else self._render_queue(request)
            )

    def _render_queue(self, request: ReviewAction) -> str:
        size = self._review.get_size(request.mode)
        if request.action == "open":
            self._has_pairs = self._review.should_review_pairs()
        with self._open_session(request, request.mode, self._has_pairs) as session:
            if request.action == "undo":
                session.undo_last_action()
            else:
                session.queue.refresh_entries(size, refill=request.action == "open")
            if request.action == "more":
                session.request_more_items(size)
            state = session.lease_next_task(
                ignore_quota=request.ignore_quota or request.action in ("more", "undo")
            )
        return render_template("review_state.html", state=state, queue_kind=request.mode)

    def _render_history(self, request: ReviewAction) -> str:
        grades = search_past_grades(self._review.store, self._review.config, request.rater, request.search)
        return render_template(
            "review_history.html",
            grades=grades[:MAX_LISTED_GRADES],
            grade_count=len(grades),
            search=request.search,
            corrected_ticket=request.ticket if request.action == "correct" else None,
        )

    @contextmanager
    def _open_session(
        self, request: ReviewAction, kind: QueueKind, has_pairs: bool
    ) -> Iterator[ReviewerSession]:
        with self._review.open_queue(kind, has_pairs) as queue:
            yield ReviewerSession(queue, request.rater, request.client_id)


def _apply_item_action(session: ReviewerSession, ticket: Ticket, request: ReviewAction) -> str | None:
    """Return the HTML of the next screen if it shows the same item, and otherwise None."""
    match request.action:
        case "note":
            session.save_draft_note(ticket, request.note)
            return ""
        case "skip":
            session.skip_item(ticket, request.note)
        case "correct":
            session.correct_item(ticket, request.choices, request.note)
        case "edit":
            return render_template("review_edit.html", draft=session.load_draft(ticket), has_conflict=False)
        case "grade" if not session.grade_item(ticket, request.choices, request.note):
            saved = session.load_draft(ticket)
            note = request.note if saved.note in request.note else f"{saved.note} {request.note}".strip()
            draft = Draft(saved.task, note, saved.choices)
            return render_template("review_edit.html", draft=draft, has_conflict=True)
        case "grade" if ticket.queue_kind == "weekly":
            [feedback] = session.load_feedback([ticket.key])
            return render_template(
                "review_dispute.html", task=session.load_draft(ticket).task, feedback=feedback
            )
    return None
