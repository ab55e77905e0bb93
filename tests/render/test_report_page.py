import html
import json
import re
from pathlib import Path
from uuid import UUID

import pytest
from markupsafe import Markup

import tareweight as tw
from tareweight.render.html_pages import render_page
from tareweight.render.interval_plots import build_interval_plots
from tareweight.render.quality_cost_chart import render_quality_cost_svg
from tareweight.render.timeline import MAX_PLOTTED_WEEKS, Timeline
from tareweight.render.trends import build_primary_charts, build_secondary_charts
from tareweight.render.view_models import EstimateCell, TableBlock
from tests.support import comparison_fixtures, reviewing
from tests.support.cli import run_tare, run_tare_json
from tests.support.shared import require_dependency
from tests.support.synthetic_data import judge_answer_fairly, make_answer_rows
from tests.support.weekly_history import label_run, make_timestamp, make_week_rows

MARKUP = '</td></script></style><b id="leak">x & y</b> ![a](a.png) <img src="b.png">'


def render_report():
    tw.report("out.html")
    return Path("out.html").read_text("utf-8")


def get_segment_lengths(series):
    return [len(points) for points in series.segments]


def store_results_with_markup():
    Path("tare.yaml").write_text(json.dumps({"name": MARKUP}))
    texts = dict.fromkeys(("question", "answer", "reason"), MARKUP)
    for week in range(2):
        rows = [
            row | texts | {"id": f"{n}{MARKUP}", "human": n < 3}
            for n, row in enumerate(make_week_rows(week, 6))
        ]
        tw.run([row | {"judge": f"{week}{MARKUP}", "verdict": "fail"} for row in rows], checks=["json"])
    tw.calibrate(rows)
    systems = [comparison_fixtures.make_answer_rows(12, 3 * n, system=f"{n}{MARKUP}") for n in range(2)]
    tw.compare(*systems, judge=comparison_fixtures.make_bradley_terry_judge())
    tw.rank([*systems[0], *systems[1]], judge=comparison_fixtures.make_bradley_terry_judge(), top=1)


def test_lines_break_at_a_judge_change_and_at_missing_weeks():
    for week, judge in ((0, "a"), (1, "a"), (2, "b"), (3, "b"), (4, "b"), (9, "b")):
        label_run(tw.run(make_week_rows(week, 40, judge=judge), checks=["json"]).run, lambda _: 0.5)
    timeline = Timeline(tw.report().weeks)
    check, *_, cost = build_secondary_charts(timeline)
    assert len(build_primary_charts(timeline)) == 2
    for chart in (*build_primary_charts(timeline), cost):
        assert [get_segment_lengths(series) for series in chart.series] == [[2, 3, 1]] * len(chart.series)
        (change,) = chart.judge_change_positions
        assert chart.series[0].points[1].x < change < chart.series[0].points[2].x
    assert (get_segment_lengths(check.series[0]), check.judge_change_positions) == ([5, 1], [])
    assert render_report().count('<line class="judge-change" x1="28.57%"') == 3


def test_markup_is_escaped_everywhere():
    store_results_with_markup()
    text = render_report()
    assert MARKUP in html.unescape(text)
    assert not re.search(r"<(script|img|link|iframe)|<b id|url\(|@import|href=\"[^#]", text)
    assert text.count("</style>") == 1


def test_page_loads_no_resource_and_fits_a_narrow_viewport():
    require_dependency(reviewing.find_chromium(), "Chromium on PATH")
    store_results_with_markup()
    render_report()
    requests = []
    with reviewing.launch_browser() as browser:
        page = browser.new_page(viewport={"width": 360, "height": 700}, bypass_csp=True)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url := Path("out.html").resolve().as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(element => element.open = true)")
        assert page.locator("#leak, img, script").count() == 0
        assert page.inner_text("h1") == MARKUP
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert requests == [url]


@pytest.mark.parametrize("value", [0, 1e-9, 1e7])
def test_constant_and_extreme_values_stay_in_the_plot_area(value):
    rows = [
        {"answer": "{}", "cost": value, "latency": value, "timestamp": make_timestamp(-n)} for n in range(70)
    ]
    tw.run(rows, checks=["json"])
    text = render_report()
    coordinates = [float(coordinate) for coordinate in re.findall(r' c[xy]="([^"]+)%"', text)]
    assert len(coordinates) > 5 * MAX_PLOTTED_WEEKS
    assert all(0 <= coordinate <= 100 for coordinate in coordinates)
    assert f"70 weeks, of which the last {MAX_PLOTTED_WEEKS} are drawn" in text


def test_long_answers_are_truncated():
    rows = [
        {"question": "<" * 9000, "answer": f"{n}" + "<" * 9000, "human": 1, "verdict": 0} for n in range(200)
    ]
    tw.calibrate(rows)
    assert "And 150 more" in (text := render_report())
    assert len(text) < 1_000_000


def test_estimates_of_one_unit_share_an_axis():
    low, high = (
        EstimateCell(tw.Estimate(-1, -2, 0, 9), "number", 0),
        EstimateCell(tw.Estimate(1, 0, 2, 9), "number", 0),
    )
    rate, cost = (
        EstimateCell(tw.Estimate(0.3, 0.2, 0.5, 9), limit=0.15),
        EstimateCell(tw.Estimate(2, 1, 3, 9), "usd"),
    )
    plots = build_interval_plots(TableBlock("", ("",), [(low,), (high,), (rate,), (cost,)]))
    assert [(plot.low, plot.value, plot.high, plot.limit) for plot in plots.values()] == [
        (0, 25, 50, 50),
        (50, 75, 100, 50),
        (20, 30, 50, 15),
    ]


def test_notebook_fragment_has_the_plots_of_the_report():
    judge, systems = (
        comparison_fixtures.make_bradley_terry_judge(logistic=True),
        comparison_fixtures.make_system_rows(3, 12),
    )
    results = [
        tw.audit(comparison_fixtures.make_pair_rows(20, 0.5), judge=judge),
        tw.compare(systems[:12], systems[24:], judge=judge),
        tw.rank(systems, judge=judge, top=1),
        tw.calibrate([row | {"human": n % 4 > 0} for n, row in enumerate(make_week_rows(0, 30))]),
        tw.run(make_week_rows(0, 30)),
        tw.report(),
    ]
    report_html = render_report()
    for result in results:
        svgs = re.findall('<svg class="plot.*?</svg>', fragment := result._repr_html_(), re.DOTALL)
        assert svgs
        assert all(svg in report_html for svg in svgs)
        assert "<html" not in fragment
    assert (
        "Nothing was spent"
        in tw.audit(comparison_fixtures.make_pair_rows(20, 0.5), judge=judge, dry_run=True)._repr_html_()
    )


def test_report_and_export_commands():
    assert "Nothing is stored yet" in run_tare("report").stdout
    Path("tare-report.html").unlink()
    tw.run(make_week_rows(0, 30))
    assert run_tare_json("report") == tw.report().to_dict()
    assert not Path("tare-report.html").exists()
    assert run_tare_json("export", "-o", "a/out.csv")["rows"] == 30
    process = run_tare("report", "-o", "a/out.csv")
    assert (process.returncode, "must end in .html" in process.stderr) == (2, True)


def test_print_shows_collapsed_content_and_a_phone_shows_a_failure_reason():
    require_dependency(reviewing.find_chromium(), "Chromium on PATH")
    rows = [
        row | {"id": str(UUID(int=n)), "answer": "Not JSON."} for n, row in enumerate(make_week_rows(0, 12))
    ]
    tw.run(rows, checks=["json"])
    render_report()
    with reviewing.launch_browser() as browser:
        page = browser.new_page(viewport={"width": 360, "height": 700})
        page.goto(Path("out.html").resolve().as_uri())
        note = page.locator(".example .note").first.bounding_box()
        assert note["width"] > 200
        assert note["x"] + note["width"] <= 360
        count_visible = "nodes => nodes.filter(node => node.checkVisibility()).length"
        collapsed = page.locator(".weeks-table table, .example dl")
        assert collapsed.evaluate_all(count_visible) == 0
        page.emulate_media(media="print")
        assert collapsed.evaluate_all(count_visible) == collapsed.count() == 11
        assert page.locator(".verdict").evaluate("node => getComputedStyle(node).breakInside") == "avoid"


def test_served_page_links_figures_to_their_items():
    rows = [row | {"human": n % 4 > 0} for n, row in enumerate(make_week_rows(0, 40))]
    run = tw.run(rows, checks=["json"]).run
    tw.calibrate(rows)
    text = html.unescape(render_page(tw.report(), navigation=Markup("<nav>Site</nav>")))
    assert set(re.findall('href="([^"]+)"', text)) >= {
        "items?week=2026-09-07",
        "items?week=2026-09-07&check=json",
        f"items?run={run}&outcome=failure",
        "items?calibration=latest&label=fail&verdict=pass",
    }


def test_score_is_plotted_on_its_own_scale():
    cell = EstimateCell(tw.Estimate(4, 3, 4.5, 9), "number", axis_range=(1, 5))
    (plot,) = build_interval_plots(TableBlock("", ("",), [(cell,)])).values()
    assert (plot.low, plot.value, plot.high) == (50, 75, 87.5)


def test_latest_tuning_is_shown_with_its_chart():
    candidates = [
        {"python": judge_answer_fairly, "version": "1", "price": {"call": 0.002}},
        {"python": lambda question, answer: len(answer) % 2 == 0, "version": "1", "price": {"call": 0.001}},
    ]
    result = tw.tune(make_answer_rows(60), candidates=candidates)
    assert tw.report().tuning.candidates == result.candidates
    chart = render_quality_cost_svg(result)
    assert chart
    assert all(chart in text for text in (render_report(), render_page(result), result._repr_html_()))
