"""What was left out stays out, and what was asked for stays in."""

import json
import shutil
from contextlib import nullcontext

import pytest

from tests.commands import mounted, small_disk
from tests.making import put

DOCS = {"docs/hr/pay.txt": "zanzibar pay", "docs/hr/menu.txt": "zanzibar menu", "docs/pump.txt": "zanzibar pump"}


@pytest.fixture
def top(tmp_path):
    return put(tmp_path / "top", DOCS)


@pytest.mark.parametrize("removed", ["docs/hr", "docs"])
def test_a_removal_outlasts_its_root(cf, top, removed):
    cf.ok("ingest", top / "docs")
    cf.ok("remove", removed)
    cf.ok("ingest", top)
    assert cf.showing("zanzibar") == ["top/docs/pump.txt"] * (removed != "docs")
    assert f"top/{removed}" in cf.ok("status")
    cf.ok("ingest", top / removed)
    assert len(cf.showing("zanzibar")) == 3


def test_naming_one_file_brings_back_only_that(cf, top):
    cf.ok("ingest", top / "docs")
    cf.ok("remove", "docs/hr")
    for path in ("docs/hr/menu.txt", "docs"):
        cf.ok("ingest", put(top, {"docs/hr/new.txt": "zanzibar new"}) / path)
        assert cf.showing("zanzibar") == ["docs/hr/menu.txt", "docs/pump.txt"]
    cf.ok("remove", "docs/hr")
    cf.ok("ingest")
    assert cf.showing("zanzibar") == ["docs/pump.txt"]


@pytest.mark.parametrize(("file", "line"), [("top/docs/.crossfindignore", "hr/"), ("home/ignore", "/hr")])
def test_an_ignore_line_holds_when_the_folder_above_is_added(cf, top, tmp_path, file, line):
    put(tmp_path, {file: line})
    cf.ok("ingest", top / "docs")
    cf.ok("ingest", top)
    assert cf.showing("zanzibar") == ["top/docs/pump.txt"]


def test_naming_an_ignored_path_says_why_it_stays_out(cf, top, caplog):
    cf.ok("ingest", put(top, {".crossfindignore": "# people\nhr/"}))
    cf.ok("ingest", top / "docs/hr/menu.txt")
    assert (".crossfindignore, line 2" in caplog.text, cf.showing("zanzibar")) == (True, ["top/docs/pump.txt"])


def test_the_homes_ignore_file_is_in_a_backup(cf, top, tmp_path):
    put(cf.home, {"ignore": "hr/\n"})
    cf.ok("ingest", top)
    cf.ok("backup", tmp_path / "a.zip")
    shutil.rmtree(cf.home)
    put(cf.home, {"ignore": "pump.txt\n"})
    cf.ok("restore", tmp_path / "a.zip", "--replace")
    assert cf.showing("zanzibar") == []
    cf.ok("ingest", put(top, {"new.txt": "zanzibar new"}))
    assert cf.showing("zanzibar") == ["top/new.txt"]


def test_a_link_to_what_is_left_out_is_left_out(cf, top):
    put(top, {".env": "zanzibar env", ".git/config": "zanzibar git", ".crossfindignore": "pay.txt"})
    for name, target in {"e": ".env", "g": ".git/config", "p": "docs/hr/pay.txt", "m": "docs/hr/menu.txt"}.items():
        (top / f"{name}.txt").symlink_to(target)
    cf.ok("ingest", top)
    assert cf.showing("zanzibar") == ["top/docs/hr/menu.txt", "top/docs/pump.txt", "top/m.txt"]
    cf.ok("remove", "top/docs/hr")
    assert (cf.showing("zanzibar"), b"zanzibar menu" in cf.stored()) == (["top/docs/pump.txt"], False)


@pytest.mark.parametrize("order", [1, -1])
def test_a_hidden_folder_that_was_named_stays_in(cf, top, order):
    put(top, {".notes/a.txt": "flywheel", ".notes/.draft.txt": "flywheel draft", ".other/a.txt": "flywheel other"})
    for path in [top / ".notes", top][::order]:
        cf.ok("ingest", path)
    assert cf.showing("flywheel") == ["top/.notes/a.txt"]


def test_a_removal_follows_a_relocated_root(cf, top, tmp_path):
    cf.ok("ingest", top)
    cf.ok("remove", "top/docs/hr")
    assert "Embedded now: 0" in cf.ok("relocate", "top", top.rename(tmp_path / "moved"))
    assert cf.showing("zanzibar") == ["top/docs/pump.txt"]


@pytest.mark.parametrize("root", [".", "a.txt"])
def test_a_roots_last_file_can_be_deleted(cf, folder, root):
    cf.ok("ingest", put(folder, {"a.txt": "zanzibar"}) / root)
    (folder / "a.txt").unlink()
    assert cf.ok("prune").endswith(": 1\n")
    assert (cf.showing("zanzibar"), cf.status()["roots"][0]["offline"], b"zanzibar" in cf.stored()) == (
        [],
        False,
        False,
    )


def test_a_root_that_is_replaced_by_another_folder_is_not_offline(cf, folder, tmp_path):
    cf.ok("ingest", put(folder, {"old.txt": "zanzibar old"}))
    folder.rename(tmp_path / "previous")
    cf.ok("ingest", put(folder, {"new.txt": "zanzibar new"}))
    assert cf.showing("zanzibar") == ["shop/new.txt"]


@pytest.mark.parametrize("point", [".", "drive"])
@pytest.mark.parametrize("meanwhile", ["nothing", "strays", "another drive", "no mount point"])
def test_a_drive_that_is_away_loses_nothing(cf, folder, tmp_path, point, meanwhile):
    point, names = folder / point, {"a.txt": "zanzibar one", "b.txt": "zanzibar two"}
    with small_disk(tmp_path / "disk") as disk, small_disk(tmp_path / "other") as other:
        put(folder, {"c.txt": "pump"} if point != folder else {})
        with mounted(point, "--bind", put(disk, names)):
            cf.ok("ingest", folder)
        before = cf.showing("zanzibar")
        if meanwhile == "no mount point":
            point.rmdir()
        with mounted(point, "--bind", other) if meanwhile == "another drive" else nullcontext():
            put(point, {f"stray{n}.txt": f"log {n}" for n in range(3) if meanwhile in ("strays", "another drive")})
            for _ in range(2):
                cf.ok("ingest")
                cf.ok("prune")
            assert cf.showing("zanzibar") == before != []
            assert [hit["offline"] for hit in cf.hits("zanzibar")[:2]] == [True, True]
            assert "offline" in cf.ok("status")
        with mounted(point, "--bind", disk):
            (disk / "b.txt").unlink()
            assert json.loads(cf.ok("ingest", "--json"))["embedded"] == 0
            assert (cf.showing("zanzibar"), cf.hits("zanzibar")[0]["offline"]) == (before[:1], False)
            (disk / "a.txt").unlink()
            cf.ok("prune")
            assert cf.showing("zanzibar") == []


def test_an_offline_root_still_obeys_the_ignore_file_and_can_be_taken_over(cf, top, tmp_path):
    cf.ok("ingest", top / "docs")
    (top / "docs").rename(tmp_path / "away")
    put(cf.home, {"ignore": "hr/"})
    cf.ok("ingest")
    assert cf.showing("zanzibar") == ["docs/pump.txt"]
    cf.ok("ingest", top)
    cf.ok("prune")
    assert cf.showing("zanzibar") == ["top/docs/pump.txt"]


@pytest.mark.parametrize("line", ["hr\\", "docs\\hr", "\\docs\\hr\\", "docs\\hr\\*.txt"])
def test_windows_separators_keep_things_out(cf, top, line):
    cf.ok("ingest", put(top, {".crossfindignore": f"{line}\r\n"}))
    assert cf.showing("zanzibar") == ["top/docs/pump.txt"]


def test_an_ignore_file_that_cannot_be_read_lets_nothing_new_in(cf, top):
    cf.ok("ingest", put(top, {"docs/.crossfindignore": "hr/"}))
    (top / "docs/.crossfindignore").unlink()
    (top / "docs/.crossfindignore").symlink_to("on-a-drive-that-is-away")
    cf.ok("ingest", put(top, {"new.txt": "zanzibar new"}))
    assert cf.showing("zanzibar") == ["top/docs/pump.txt", "top/new.txt"]
    assert ".crossfindignore cannot be read" in cf.status()["progress"]["fault"]
