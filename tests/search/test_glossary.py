import shutil

import pytest

from crossfind.search.query.glossary import Glossary, built_in_text
from crossfind.search.request import Query
from tests.making import put
from tests.support import find, ingest, paths

FILES = {"short.txt": "SWG weeping", "long.txt": "Slew gearbox howls", "other.txt": "Sweep the bay"}


def test_the_built_in_lines_are_all_well_formed():
    assert Glossary(built_in_text()).complaints == []


def test_a_line_applies_both_ways_at_once_and_is_in_a_backup(cf, folder, tmp_path):
    def found(text):
        return sorted(hit["path"] for hit in cf.hits(text) if not hit["weak"])

    cf.ok("ingest", put(folder, FILES))
    assert found("swg") == ["shop/short.txt"]
    cf.ok("glossary", "add", "SWG = slew gearbox")
    assert found("swg") == found("slew gearbox") == ["shop/long.txt", "shop/short.txt"]
    cf.ok("backup", tmp_path / "b.zip")
    shutil.rmtree(cf.home)
    cf.ok("restore", tmp_path / "b.zip", "--replace")
    assert cf.ok("glossary", "list") == "SWG = slew gearbox\n"
    assert (cf.ok("glossary", "remove", "swg"), found("swg")) == ("Lines removed: 1\n", ["shop/short.txt"])
    assert "L/H" in cf.ok("glossary", "list", "--built-in")


@pytest.mark.parametrize(
    "data", [b"SWG = slew gearbox", "swg\tSlew Gearbox\r\n\r\n".encode("utf-16"), b"\xef\xbb\xbfSWG,slew gearbox\r\n"]
)
def test_the_file_may_be_saved_by_any_editor(library, folder, data):
    ingest(library, put(folder, FILES))
    library.glossary.path.write_bytes(data)
    assert sorted(paths(find(library, "SWG"))) == ["long.txt", "short.txt"]


def test_a_bad_line_in_the_file_is_reported_and_the_others_work(library, folder):
    ingest(library, put(folder, FILES))
    library.glossary.path.write_text("oops\nSWG = slew gearbox")
    results = library.search(Query("swg"))
    assert ("line 1 is not like" in results.notice, sum(not hit.weak for hit in results.hits)) == (True, 2)


def test_a_users_meaning_replaces_the_built_in_one():
    assert Glossary().spelt_out("alt reading") == "alternator reading"
    assert Glossary("alt = altimeter").spelt_out("alt reading") == "altimeter reading"
