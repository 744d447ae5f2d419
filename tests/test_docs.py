"""Check that the manual agrees with the code."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest
from typer.main import get_command

import painbench
from painbench import testing
from painbench.cli import app
from painbench.registry import hookspecs
from painbench.scoring.metrics import METRICS

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
COMMANDS = get_command(app).commands


def read_page(name):
    return (ROOT / "docs" / name).read_text()


def find_inline_code_words(text):
    """Return every word between backticks, outside fenced code blocks."""
    prose = re.sub("```.*?```", "", text, flags=re.DOTALL)
    return {word for span in re.findall("`([^`]+)`", prose) for word in re.findall(r"[\w-]+", span)}


def find_code_blocks(text, language):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def find_heading_anchors(text):
    headings = re.findall("^#+ (.*)", text, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def find_scores(text):
    """Return (model, score, low, high) for each line of a ranking, in Markdown or terminal format."""
    plain_text = re.sub(r"\(baseline\)|[`*|]", " ", text)
    return re.findall(r"([a-z-]+) +(0\.\d{3}) +(0\.\d{3}) to (0\.\d{3})", plain_text)


def test_reference_documents_every_hook_public_name_and_check():
    words = find_inline_code_words(read_page("plugins.md")) | find_inline_code_words(read_page("python.md"))
    hook_names = {name for name in dir(hookspecs) if name.startswith("painbench_")}
    check_names = {rule.name for rules in testing._RULES.values() for rule in rules}
    assert {word for word in words if word.startswith("painbench_")} == hook_names
    assert set(painbench.__all__) <= words
    assert check_names <= words


@pytest.mark.parametrize("name", re.findall(r"^### `(\w+)`", read_page("plugins.md"), re.MULTILINE))
def test_type_section_documents_exactly_its_fields(name):
    section = read_page("plugins.md").partition(f"### `{name}`\n")[2].partition("\n#")[0]
    documented_type = getattr(painbench, name)
    field_names = set()
    if dataclasses.is_dataclass(documented_type):
        field_names = {field.name for field in dataclasses.fields(documented_type) if field.init}
    assert field_names <= find_inline_code_words(section)
    for table in re.findall(r"\| Field \|.*?\n\n", section + "\n", re.DOTALL):
        first_cells = "".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE))
        assert set(re.findall(r"`(\w+)", first_cells)) <= field_names | set(dir(documented_type))


def test_python_page_documents_every_session_method():
    methods = {name for name, _ in inspect.getmembers(painbench.Session, inspect.isfunction) if name[0] != "_"}
    assert methods <= set(re.findall(r"`(?:session\.)?(\w+)\(", read_page("python.md")))


def test_commands_page_documents_exactly_the_commands_and_options():
    text = read_page("commands.md")
    parameters = [parameter for command in COMMANDS.values() for parameter in command.params]
    options = {flag for parameter in parameters for flag in parameter.opts if flag.startswith("--")}
    assert set(re.findall(r"--[a-z][a-z-]+", text)) == options | {"--version", "--debug"}
    command_table = text.partition("| Shared")[0]
    assert set(re.findall(r"^\| `([a-z-]+)[ `]", command_table, re.MULTILINE)) == set(COMMANDS)


def test_manual_mentions_every_metric_and_built_in_plugin(session):
    assert set(METRICS) <= find_inline_code_words(read_page("protocols.md"))
    names = session.installed().query("package.str.startswith('painbench ')")["name"]
    manual = "".join(path.read_text() for path in PAGES)
    assert not [name for name in names if not re.search(rf"(`|--dataset ){name}\b", manual)]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_relative_links_resolve(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        target_path = path.parent / target if target else path
        assert target_path.is_file()
        if anchor:
            assert anchor in find_heading_anchors(target_path.read_text())


@pytest.mark.parametrize("name", ["README.md", "docs/first-run.md"])
def test_quoted_scores_match_the_committed_leaderboard(name):
    (leaderboard_path,) = ROOT.glob("leaderboards/shock-scr/low-vs-high_loso_*.md")
    expected = find_scores(leaderboard_path.read_text())
    assert expected
    assert find_scores((ROOT / name).read_text()) == expected


def test_python_example_runs(capsys):
    exec(find_code_blocks(read_page("python.md"), "python")[0], {})
    assert "Split: loso" in capsys.readouterr().out


def test_ci_runs_the_readme_test_command():
    shell_lines = "".join(find_code_blocks((ROOT / "README.md").read_text(), "sh")).splitlines()
    (command,) = (line for line in shell_lines if "pytest" in line)
    assert command in (ROOT / ".ci/run").read_text()
