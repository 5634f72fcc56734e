import argparse
import csv
import io
import json
import re
import subprocess
import sys
from dataclasses import fields

import pytest

from crossfind.app.cli import main as cli
from crossfind.model.content import Kind
from crossfind.settings import Settings
from crossfind.ui.export import as_csv
from tests import fakes
from tests.making import put, tone, wav, workshop
from tests.support import ROOT, environment, find, ingest


@pytest.fixture
def command(sqlite_settings, monkeypatch, capsys):
    """Runs the command line in this process. Returns its exit status, output and error output."""
    for name, value in environment(sqlite_settings).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("crossfind.app.cli.commands.lower_priority", lambda: None)
    return lambda *arguments: (cli.main([*map(str, arguments)], load=fakes.load), *capsys.readouterr())


def test_ingest_status_and_search(command, folder, tmp_path):
    status, output, _ = command("ingest", put(workshop(folder), {"bad.pdf": "no"}), "--json")
    report = json.loads(output)
    assert (status, report.pop("embedded"), report["files"]["failed"]) == (3, 17, 1)
    assert report == json.loads(command("status", "--json")[1])
    assert "shop/bad.pdf: damaged" in command("status")[1]
    put(tmp_path, {"noise.wav": wav(tone(510, seed=9))})
    for under in ("shop/guides", folder / "guides"):
        hits = json.loads(
            command("search", "repair", "--file", tmp_path / "noise.wav", "--under", under, "--limit", 1, "--json")[1]
        )["hits"]
        assert [hit["path"] for hit in hits] == ["shop/guides/seal.txt"]
    assert "shop/manual.pdf  page 2" in command("search", "valve", "bolts", "--kind", "document")[1]
    assert command("search", "zebra")[1].splitlines() == [
        "No good match.",
        "Weak hits, no better than chance: 10. --weak shows them.",
    ]


def test_upkeep_commands(command, folder, tmp_path):
    command("ingest", workshop(folder), "--first")
    assert "128  prefix" in command("widths", "add", 128)[1]
    assert [width["width"] for width in json.loads(command("widths", "list", "--json")[1])] == [128, 256]
    assert command("backup", tmp_path / "a.zip")[0] == 0
    assert command("remove", folder / "guides")[1].endswith(": 4\n")
    assert "12 indexed" in command("restore", tmp_path / "a.zip", "--replace")[1]
    assert "Embedded now: 0" in command("relocate", "shop", folder.rename(tmp_path / "moved"))[1]
    assert command("prune")[1].endswith(": 0\n")
    assert json.loads(command("reindex", "--json")[1])["embedded"] == 0
    assert re.search(r"\nall +12 ", command("ingest", tmp_path / "moved", "--estimate")[1])
    assert "ovis-omni-3b" in command("models")[1]


def test_eval(command, folder, tmp_path):
    command("ingest", workshop(folder))
    queries = [
        {"task": "a", "text": "T-102", "relevant": [{"path": "tickets.csv", "row": 3}]},
        {"text": "gearbox", "relevant": ["shop/absent.txt"]},
    ]
    put(tmp_path, {"q.jsonl": "\r\n\r\n".join(map(json.dumps, queries)), "bad.jsonl": '{"text": "a"}'})
    assert [
        (score["task"], score["mrr"]) for score in json.loads(command("eval", tmp_path / "q.jsonl", "--json")[1])
    ] == [("a", 1), ("all", 0.5)]
    assert "line 1: it lacks 'relevant'" in command("eval", tmp_path / "bad.jsonl")[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["search"], "empty"),
        (["search", "--file", "absent.wav"], "absent.wav"),
        (["ingest", "absent"], "no file or folder"),
        (["widths", "remove", "9"], "no collection"),
        (["tune", "--undo"], "not tuned"),
    ],
)
def test_an_error_is_one_line(command, arguments, cause):
    status, output, error = command(*arguments)
    assert (status, output, error.count("\n"), cause in error) == (1, "", 1, True)


def test_a_bad_setting_is_named(command, monkeypatch):
    monkeypatch.setenv("CROSSFIND_PRECISION", "float16")
    assert "CROSSFIND_PRECISION is 'float16'" in command("status")[2]


def test_names_stay_text_in_a_terminal(command, folder):
    command("ingest", put(folder, {"\x1b[2Ja\n.txt": "flywheel", "\x1b]0;b.pdf": "no"}))
    assert "\x1b" not in command("search", "flywheel")[1] + command("status")[1]


def test_snippets_stay_text_in_a_spreadsheet(library, folder):
    ingest(library, put(folder, {"a.txt": "=1+1 flywheel"}))
    (row,) = csv.DictReader(io.StringIO(as_csv(find(library, "flywheel")).decode("utf-8-sig")))
    assert (row["path"], row["snippet"]) == ("shop/a.txt", "'=1+1 flywheel")


def test_help_and_the_readers_do_not_import_torch():
    modules = "app.cli.main app.cli.commands library media.readers.pdf media.readers.recordings media.readers.images"
    modules += " media.recognition.speech media.recognition.ocr embedder.gemma.onnx_runtime"
    code = (
        f"import sys; [__import__('crossfind.' + name) for name in {modules.split()}]; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_docs_name_every_command_option_and_setting():
    reference = (ROOT / "docs" / "commands.md").read_text()
    (commands,) = (action for action in cli.parser()._actions if isinstance(action, argparse._SubParsersAction))
    options = {
        option for parser in commands.choices.values() for action in parser._actions for option in action.option_strings
    }
    names = [*(f"crossfind {name}" for name in commands.choices), *options - {"-h"}]
    assert [name for name in names if name not in reference] == []
    assert set(re.findall(r"`CROSSFIND_(\w+)`", reference)) == {field.name.upper() for field in fields(Settings)}
    assert tuple(Kind) == cli.KINDS
