"""A result as JUnit XML: a test case for the verdict, and one for each limit behind it."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tareweight.core.results import Result
from tareweight.render.escaping import escape_control_characters
from tareweight.render.terminal import render_plain_text

# Inconclusive is a failure here, as it is for the exit code: a CI page shows a skipped case as green.
_TAGS_BY_EXIT_CODE = {0: None, 1: "failure", 3: "error", 4: "failure"}
_TAGS_BY_STATUS = {"fail": "failure", "inconclusive": "failure"}


def render_junit(result: Result) -> str:
    suite = Element("testsuite", name=f"tare {result.command}")
    verdict_case = _add_case(suite, "verdict", _TAGS_BY_EXIT_CODE[result.exit_code], result.summary)
    SubElement(verdict_case, "system-out").text = render_plain_text(result)
    for case in result.list_test_cases():
        # A limit that did not decide the verdict must not fail a passing result.
        failure_tag = _TAGS_BY_STATUS.get(case.status) if result.exit_code else None
        _add_case(suite, case.name, failure_tag, f"{case.status}: {case.message}")
    suite.set("tests", str(len(suite)))
    for tag in ("failure", "error"):
        suite.set(f"{tag}s", str(len(suite.findall(f"testcase/{tag}"))))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_case(suite: Element, name: str, failure_tag: str | None, message: str) -> Element:
    class_name = suite.attrib["name"].replace(" ", ".")
    case = SubElement(suite, "testcase", classname=class_name, name=escape_control_characters(name))
    if failure_tag:
        SubElement(case, failure_tag, message=escape_control_characters(message))
    return case
