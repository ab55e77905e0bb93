import pytest

from tests.support import reviewing
from tests.support.shared import require_dependency


@pytest.fixture(scope="module")
def browser():
    require_dependency(reviewing.find_chromium(), "Chromium on PATH")
    with reviewing.launch_browser() as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
    assert errors == []
