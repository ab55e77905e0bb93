"""The ASGI application of the local site: the viewer, review, the report and static assets."""

from http import HTTPStatus
from typing import Literal

from markupsafe import Markup
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from tareweight.core.errors import InputError, TareError
from tareweight.render.html_pages import render_page
from tareweight.web.review_routes import build_review_routes
from tareweight.web.security_middleware import REPORT_POLICY, SecurityMiddleware
from tareweight.web.server import ServerBinding
from tareweight.web.templating import render_template
from tareweight.web.view_routes import ViewHandlers
from tareweight.workflows.report.workflow import build_store_report
from tareweight.workflows.review.workflow import ReviewContext

HomePage = Literal["/runs", "/review"]
_ASSET_MEDIA_TYPES = {
    "site.css": "text/css",
    **dict.fromkeys(("common.js", "review.js", "view.js"), "text/javascript"),
}


def create_app(
    review: ReviewContext, binding: ServerBinding, default_rater: str | None, home: HomePage
) -> ASGIApp:
    """Create the application. With no `default_rater`, the site asks each visitor for a name."""
    project = review.config.name

    def get_report(_: Request) -> Response:
        navigation = Markup(render_template("report_navigation.html", project=project, section="report"))
        page = render_page(build_store_report(review.store, review.config), navigation=navigation)
        return HTMLResponse(page, headers={"Content-Security-Policy": REPORT_POLICY})

    def handle_error(request: Request, error: Exception) -> Response:
        status = HTTPStatus.BAD_REQUEST if isinstance(error, InputError) else HTTPStatus.SERVICE_UNAVAILABLE
        if request.method == "POST":
            return PlainTextResponse(str(error), status)
        return HTMLResponse(render_template("error.html", project=project, message=str(error)), status)

    routes = [
        *ViewHandlers(review.store, review.config, default_rater).build_routes(),
        *build_review_routes(review, default_rater),
        Route("/report", get_report),
        *(Route(f"/{name}", _get_asset) for name in _ASSET_MEDIA_TYPES),
    ]
    routes += [Route("/", route.endpoint) for route in routes if route.path == home]
    return SecurityMiddleware(Starlette(routes=routes, exception_handlers={TareError: handle_error}), binding)


def _get_asset(request: Request) -> Response:
    name = request.url.path.removeprefix("/")
    return Response(render_template(name), media_type=_ASSET_MEDIA_TYPES[name])
