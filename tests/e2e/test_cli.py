"""The command line as a whole: help, suggestions, completion, and refusing to lose a file."""

import re
import shutil

import pytest
from conftest import ROOT, execute, warplint

COMMANDS = ["run", "check", "fix", "tune", "probe", "report", "diff", "occupancy", "devices", "explain", "help"]


def options_of(command):
    return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", warplint(command, "--help").stdout, re.MULTILINE)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_examples(command):
    text = warplint(command, "--help").stdout
    assert text == warplint("help", command).stdout
    assert re.search(rf"^Examples:\n  warplint {command}\b", text, re.MULTILINE)
    assert f"  {command} " in warplint("--help").stdout


def test_no_arguments_is_a_usage_error():
    assert "Commands:" in warplint(expect=2).stderr
    assert re.fullmatch(r"warplint \d+\.\d+\.\d+\n", warplint("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["rnu"], "`warplint run`"),
        (["examples/demo.cu"], "`warplint run examples/demo.cu`"),
        (["run", "--fromat", "json"], "--format"),
        (["run", "--select", "bank-conflit"], "bank-conflict"),
        (["run", "examples/demo.cu", "--device", "rtx3800"], "rtx3080"),
        (["explain", "bank"], "bank-conflict"),
        (["probe", "mine.json"], "`warplint probe --help`"),
    ],
)
def test_a_slip_gets_a_suggestion(arguments, advice):
    assert advice in warplint(*arguments, expect=2, cwd=ROOT).stderr


def test_an_error_cannot_drive_the_terminal():
    assert "\\x1b[2J" in warplint("\x1b[2J", expect=2).stderr


def test_a_bad_destination_is_refused_before_any_work(tmp_path):
    (tmp_path / "a.cu").write_text("kept")
    (tmp_path / "b.cu").write_text("kept")
    for output, cause in [("a.cu", "will not write"), ("b.cu", "will not write"), (".", "folder"), ("no/r", "no/r")]:
        assert cause in warplint("run", "a.cu", "-o", output, expect=2, cwd=tmp_path).stderr
    assert (tmp_path / "a.cu").read_text() == (tmp_path / "b.cu").read_text() == "kept"
    assert "--write-baseline" in warplint("run", "a.cu", "--baseline", "none.json", expect=2, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "a.cu", "-o", "warplint.json"],
        ["run", "a.cu", "--device", "t4,kept.json", "-o", "kept.json"],
        ["run", "-o", "kept.json", "--", "./kept.json"],
        ["check", "-p", "kept.json", "--write-baseline", "kept.json"],
        ["run", "a.cu", "-o", "new.json", "--write-baseline", "new.json"],
    ],
)
def test_no_input_is_written_over(tmp_path, arguments):
    for name in "warplint.json", "kept.json":
        (tmp_path / name).write_text("{}")
    assert "will not write" in warplint(*arguments, expect=2, cwd=tmp_path).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["{}", "{}"]


def test_the_manual_and_man_page_name_every_option():
    manual = (ROOT / "docs" / "commands.md").read_text()
    man_page = warplint("help", "man").stdout.replace("\\-", "-")
    for option in {option for command in COMMANDS for option in options_of(command)}:
        assert re.search(rf"{option}(?![\w-])", manual), option
        assert f"{option} " in man_page


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("warplint d", ["diff", "devices"]),
        ("warplint run --fa", ["--fast", "--fail-on"]),
        ("warplint run a.cu --format s", ["sarif"]),
        ("warplint check -d rtx3", ["rtx3080"]),
        ("warplint explain bank", ["bank-conflict"]),
    ],
)
def test_bash_completion(tmp_path, line, offers):
    warplint("help", "bash", "-o", tmp_path / "script")
    ask = '. ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _warplint "$1" "${@: -1}" "${@: -2:1}"'
    done = execute("bash", "-c", ask + '; echo "${COMPREPLY[@]}"', "bash", *line.split(), cwd=tmp_path)
    assert done.stdout.split() == offers


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_accept_their_completion(tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    warplint("help", shell, "-o", tmp_path / "script")
    assert execute(shell, "-n", tmp_path / "script").stderr == ""
