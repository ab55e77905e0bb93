"""The manual's commands and examples run, and what it lists is what there is."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from scripts import write_commands_page
from tareweight.cli.main import app
from tareweight.config.gate import GateConfig
from tareweight.config.judge import Judge
from tareweight.config.limits import LimitsConfig
from tareweight.config.loader import load_config
from tareweight.config.models import Config
from tareweight.store.schema import metadata

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))}


def read_page(page):
    return PAGES[page].read_text("utf-8")


def find_code_blocks(page, *languages):
    code_blocks = re.findall(r"^```(\w*)\n(.*?)^```", read_page(page), re.DOTALL | re.MULTILINE)
    return [(language, body) for language, body in code_blocks if language in languages]


@pytest.fixture
def example():
    shutil.copytree(ROOT / "examples" / "refunds", ".", dirs_exist_ok=True)


def test_the_python_examples_run(example):
    names = {}
    for _, code in (
        *find_code_blocks("README", "python"),
        *find_code_blocks("python", "python"),
    ):
        exec(code, names)
    assert names["result"].command == "audit"


@pytest.mark.parametrize("page", PAGES)
def test_each_command_config_and_link_on_a_page_is_valid(page):
    commands = get_command(app).commands
    for _, body in find_code_blocks(page, "sh", "console"):
        for line in re.findall(r"(?:^|\$ |&& |\| )tare ([^>|&\n]*)", body, re.MULTILINE):
            name, *arguments = shlex.split(line, comments=True)
            commands[name].make_context(name, arguments)
    for _, body in find_code_blocks(page, "yaml"):
        if "runs-on" not in body:
            Path("tare.yaml").write_text(body, "utf-8")
            load_config(None, {})
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", read_page(page), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_commands_page_is_todays_help():
    assert read_page("commands") == write_commands_page.render_page(), "run scripts/write_commands_page.py"


@pytest.mark.parametrize(
    ("page", "names"),
    [
        (
            "config",
            {*Config.model_fields, *Judge.model_fields, *LimitsConfig.model_fields} - {"directory", "file"},
        ),
        ("gate", GateConfig.model_fields),
        ("store", metadata.tables),
    ],
)
def test_a_reference_page_names_everything(page, names):
    assert [
        name for name in names if not re.search(rf"`{name}`|^ *{name}:", read_page(page), re.MULTILINE)
    ] == []


def test_the_readme_links_to_every_page():
    assert [page for page in PAGES if page != "README" and f"/{page}.md" not in read_page("README")] == []
