"""Nothing is lost, and nothing is wrong."""

import io
import json
import os
from datetime import UTC, datetime, timedelta

import docx
import pytest
from starlette.testclient import TestClient

from crossfind.app.http.access import Access
from crossfind.app.http.server import create_app
from tests.commands import RemoteModel, fill, small_disk
from tests.making import blocks, put, saved, tone, wav

NOISE = wav(tone(440))


@pytest.fixture
def api(library):
    app = create_app(library, Access.for_server(library.settings, "127.0.0.1"), with_ui=False)
    return TestClient(app, "http://localhost")


@pytest.fixture
def case(cf, api):
    """The paths of a saved recording and its note."""
    paths = api.post("/v1/files", files={"file": ("a.wav", NOISE)}, data={"note": "slipping belt"}).json()["paths"]
    cf.ok("ingest")
    return paths


@pytest.mark.parametrize("beside_it", [True, False])
def test_a_folder_called_uploads_is_not_taken_for_the_cases(cf, case, tmp_path, monkeypatch, beside_it):
    cf.ok("ingest", put(tmp_path / "uploads", {"a.txt": "flywheel"}))
    monkeypatch.chdir(tmp_path if beside_it else "/")
    status, _, error = cf("remove", "uploads/")
    assert (status, "library:uploads (the saved cases" in error, f"({tmp_path}/uploads)" in error) == (1, True, True)
    assert (cf.showing("slipping"), cf.showing("flywheel")) == (case[1:], ["uploads-2/a.txt"])
    cf.ok("remove", "./uploads" if beside_it else "uploads-2")
    assert (cf.showing("slipping"), cf.showing("flywheel")) == (case[1:], [])


def test_a_path_that_is_empty_or_means_two_things_is_refused(cf, api, folder, monkeypatch):
    cf.ok("ingest", put(folder, {"a.txt": "flywheel one", "shop/a.txt": "flywheel two"}))
    monkeypatch.chdir(folder)
    for path, cause in [
        ("", "empty"),
        (" ", "empty"),
        ("/shop", "nothing at"),
        ("shop/a.txt", "library:shop/shop/a.txt"),
    ]:
        status, _, error = cf("remove", path)
        assert (status, cause in error) == (1, True)
    assert (cf("ingest", "").status, api.delete("/v1/files", params={"path": "/"}).status_code) == (2, 400)
    assert len(cf.showing("flywheel")) == 2
    assert cf.ok("remove", "library:shop/a.txt").startswith("Removed 1 file and 0 cases")
    assert cf.showing("flywheel") == ["shop/shop/a.txt"]


def test_removed_cases_wait_in_the_trash(cf, case):
    said = cf.ok("remove", "uploads")
    assert (said.startswith("Removed 2 files and 1 case"), cf.showing("slipping")) == (True, [])
    cf.ok("prune")
    (entry,) = json.loads(cf.ok("trash", "list", "--json"))
    assert (entry["paths"], f"crossfind trash restore {entry['id']}" in said) == (case, True)
    cf.ok("trash", "restore", entry["id"])
    assert [file["path"] for file in cf.hits("slipping", "--kind", "record")[0]["attachments"]] == case[:1]
    assert ((cf.home / case[0]).read_bytes(), cf.ok("trash", "list")) == (NOISE, "The trash is empty.\n")
    cf.ok("remove", "uploads")
    assert (cf("trash", "empty", "").status, cf("trash", "empty", "..").status) == (1, 1)
    assert cf.ok("trash", "empty").endswith(": 2\n")
    assert b"slipping" not in cf.stored()


def test_the_trash_through_the_api(cf, api, case):
    sound, note = (api.delete("/v1/files", params={"path": path}).json() for path in case)
    assert [(removed["files"], removed["cases"]) for removed in (sound, note)] == [(1, 0), (1, 1)]
    assert {entry["id"] for entry in api.get("/v1/trash").json()} == {sound["trash"], note["trash"]}
    assert api.post(f"/v1/trash/{note['trash']}/restore").json() == {"paths": case[1:]}
    assert api.delete(f"/v1/trash/{sound['trash']}").json() == {"files": 1}
    assert api.post(f"/v1/trash/{sound['trash']}/restore").status_code == 404
    cf.ok("ingest")
    assert (cf.showing("slipping"), api.delete("/v1/trash").json()) == (case[1:], {"files": 0})


@pytest.mark.parametrize(("days", "is_kept"), [(29, True), (31, False)])
def test_the_trash_keeps_things_for_30_days(cf, case, days, is_kept):
    cf.ok("remove", "uploads")
    (entry,) = (cf.home / "uploads/.trash").iterdir()
    entry.rename(entry.with_name(f"{datetime.now(UTC) - timedelta(days):%Y%m%d-%H%M%S}-0000"))
    cf.ok("status")
    assert (b"slipping" in cf.stored()) == is_kept


def word_file(text, size=50_000):
    document = docx.Document()
    document.add_paragraph(text)
    document.save(data := io.BytesIO())
    return bytes(size - len(data.getvalue())) + data.getvalue()  # a zip is read from its end


def overwrite_keeping_times(path, content):
    before = path.stat()
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("options", [["--retry"], []])
def test_files_that_are_mended_under_the_same_size_and_time_are_told_apart(cf, folder, options):
    assert cf("ingest", put(folder, dict.fromkeys(["a.docx", "b.docx"], bytes(50_000)))).status == 3
    for name, word in (("a.docx", "flywheel"), ("b.docx", "gasket")):
        overwrite_keeping_times(folder / name, word_file(word))
    cf.ok("ingest", *options)
    assert (cf.showing("flywheel"), cf.showing("gasket")) == (["shop/a.docx"], ["shop/b.docx"])


@pytest.mark.parametrize("damage", ["cut in half", "cut short", "emptied", "overwritten", "one page"])
def test_a_backup_restores_over_a_damaged_catalog(cf, folder, tmp_path, damage):
    if cf.settings.database_url:
        pytest.skip("only SQLite has a file to damage")
    cf.ok("ingest", put(folder, {"a.txt": "flywheel"}))
    cf.ok("backup", tmp_path / "good.zip")
    data = (catalog := cf.home / "catalog.db").read_bytes()
    page = data.index(b"flywheel") // 4_096 * 4_096
    ruined = {
        "cut in half": data[: len(data) // 2],
        "cut short": data[:1_000],
        "emptied": b"",
        "overwritten": b"x" * len(data),
        "one page": data[:page] + b"x" * 4_096 + data[page + 4_096 :],
    }
    catalog.write_bytes(ruined[damage])
    assert damage == "emptied" or "crossfind restore" in cf("search", "flywheel").error
    cf.ok("restore", tmp_path / "good.zip", "--replace")
    assert cf.showing("flywheel") == ["shop/a.txt"]


def test_a_restore_mends_a_damaged_upload(cf, case, tmp_path):
    cf.ok("backup", tmp_path / "a.zip")
    (cf.home / case[0]).write_bytes(b"ruined")
    cf.ok("restore", tmp_path / "a.zip", "--replace")
    assert (cf.home / case[0]).read_bytes() == NOISE


@pytest.mark.parametrize("room", [0, 100_000])
def test_a_backup_needs_no_room_in_the_home(cf, folder, tmp_path, room):
    with small_disk(cf.home):
        cf.ok("ingest", put(folder, {"a.txt": "flywheel", "b.md": "\n".join(f"# {n}\npump {n}" for n in range(900))}))
        fill(cf.home, leaving=room)
        cf.ok("backup", tmp_path / "a.zip")
    cf.ok("restore", tmp_path / "a.zip", "--replace")
    assert cf.showing("flywheel") == ["shop/a.txt"]


@pytest.mark.parametrize("trouble", ["offline", "failing"])
def test_a_reindex_waits_for_files_that_it_cannot_read(cf, folder, tmp_path, monkeypatch, trouble):
    def best_for(seed):
        hit = cf.hits("--file", put(tmp_path, {"query.png": saved(blocks(seed))}) / "query.png")[0]
        return None if hit["weak"] else hit["path"]

    other = put(tmp_path / "other", {"a.txt": "flywheel"})
    cf.ok("ingest", put(folder, {"1.png": saved(blocks(1))}), other)
    monkeypatch.setenv("CROSSFIND_MODEL", "another")
    with monkeypatch.context() as patch:
        if trouble == "offline":
            folder.rename(tmp_path / "away")
        else:
            patch.setenv("CROSSFIND_READER_MEGABYTES", "1")
        status, _, error = cf("reindex")
    assert (status, "shop/1.png" in error, cf.status()["model"]) == (1, True, "fake")
    assert "shop/1.png" in cf.status()["progress"]["fault"]
    cf("ingest", put(other, {"2.png": saved(blocks(2))}))
    cf.ok("prune")
    assert (best_for(1), best_for(2)) == ("shop/1.png", "other/2.png")
    if trouble == "offline":
        (tmp_path / "away").rename(folder)
    cf.ok("ingest", "--retry")
    assert (cf.status()["model"], cf.status()["progress"]["fault"]) == ("another", None)
    assert (best_for(1), best_for(2)) == ("shop/1.png", "other/2.png")


def test_prune_keeps_the_only_vectors_of_a_partial_move(cf, folder, tmp_path, monkeypatch):
    cf.ok("ingest", put(folder, {"1.png": saved(blocks(1))}))
    folder.rename(away := tmp_path / "away")
    for model, options in (("another", ["--partial"]), ("fake", [])):
        monkeypatch.setenv("CROSSFIND_MODEL", model)
        assert json.loads(cf.ok("reindex", *options, "--json"))["model"] == model
        cf.ok("prune")
    assert [hit["path"] for hit in cf.hits("--file", away / "1.png") if not hit["weak"]] == ["shop/1.png"]


def test_a_remote_encoder_whose_width_changes(cf, folder, monkeypatch):
    with RemoteModel() as remote:
        monkeypatch.setenv("CROSSFIND_MODEL", remote.url)
        cf.ok("ingest", put(folder, {"a.txt": "flywheel"}))
        remote.width = 48
        status, _, error = cf("ingest", put(folder, {"b.txt": "gasket"}))
        assert (status, "width 48" in error, "width 48" in cf.status()["progress"]["fault"]) == (1, True, True)
        remote.width = 64
        assert cf.showing("gasket") == ["shop/b.txt"]
        remote.width = 48
        cf.ok("reindex")
        assert (cf.status()["widths"], cf.showing("gasket")) == ([48], ["shop/b.txt"])


def test_no_metadata_is_overwritten(cf, api):
    metadata = json.dumps({"note": "from the planner", "attachments": "three, on paper"})
    paths = api.post("/v1/files", files={"file": ("a.wav", NOISE)}, data={"note": "squeal", "metadata": metadata})
    cf.ok("ingest")
    (hit,) = cf.hits("squeal", "--kind", "record")
    assert hit["fields"].items() >= json.loads(metadata).items()
    assert ("squeal" in hit["fields"].values(), hit["attachments"][0]["path"]) == (True, paths.json()["paths"][0])


def test_no_ignore_line_hides_what_was_posted(cf, api):
    put(cf.home, {"ignore": "*.json\n20*/\n"})
    paths = api.post("/v1/records", json={"records": [{"id": "T-900", "problem": "loose guard"}]}).json()["paths"]
    cf.ok("ingest")
    assert cf.showing("T-900") == paths


def test_no_value_of_a_json_file_is_dropped(cf, folder):
    order = {"order": "PO-77123", "customer": "Acme", "items": [{"part": f"gasket {n}", "count": n} for n in range(8)]}
    clashes = '[{"by.name": "first", "by": {"name": "second"}, "note": "third", "note": "fourth"}]'
    cf.ok("ingest", put(folder, {"order.json": json.dumps(order), "clashes.json": clashes}))
    assert cf.hits("PO-77123")[0]["fields"] == {"order": "PO-77123", "customer": "Acme"}
    assert sorted(hit["row"] for hit in cf.hits("gasket") if "gasket" in hit["snippet"]) == list(range(1, 9))
    assert list(cf.hits("fourth")[0]["fields"].values()) == ["first", "second", "third", "fourth"]


def test_two_tickets_on_one_machine_are_not_taken_for_one(cf, folder):
    header = "Asset,Type,Work order,Notes\nP-101,Corrective maintenance,"
    exports = {"2023.csv": f"{header}WO-100347,Seal leaking", "2024.csv": f"{header}WO-200911,Motor tripped"}
    cf.ok("ingest", put(folder, exports))
    assert [cf.hits(code)[0]["fields"]["Work order"] for code in ("WO-100347", "WO-200911")] == [
        "WO-100347",
        "WO-200911",
    ]
