"""What a technician types, against a manual and work orders."""

import pytest

from crossfind.search.hits import Variant
from crossfind.search.request import Query
from tests.making import put
from tests.support import find, ingest, paths
from tests.typesetting import HEIGHT, LATHE, manual

ORDERS = """order,text
1,L/H track roller seized
2,R/H track roller seized
3,glow plug relay u/s
4,injector nozzle dribbles
5,swg oil weeping
6,spare plug ordered
"""


@pytest.fixture
def shop(library, folder):
    files = {"lathe.pdf": manual(*LATHE), "orders.csv": ORDERS}
    ingest(library, put(folder, files | {f"notes/{n}.txt": f"Sweep bay {n} on Friday." for n in range(8)}))
    return library


def pages(library, text, **options):
    return [hit.page for hit in find(library, text, group=False, **options)]


def rows(library, text):
    return [int(hit.fields["order"]) for hit in find(library, text) if hit.fields]


def test_the_contents_page_loses_to_the_page_that_it_names(shop):
    (hit, *_) = find(shop, "coolant pump priming", group=False)
    assert (hit.page, hit.label, hit.section) == (4, "3-14", "3-3. COOLANT PUMP PRIMING")


def test_a_page_is_found_by_its_printed_number_or_its_place(shop):
    assert pages(shop, "page 3-14") == [4]
    assert pages(shop, "what is on p. 3-12?", under="shop/lathe.pdf")[0] == 2
    assert pages(shop, "what is on page 3?", under="shop/lathe.pdf")[0] == 3
    assert 4 not in pages(shop, "printer jams on page 3-14")
    assert (pages(shop, "page 3-99"), pages(shop, "page 3-14", kind=("record",))) == ([], [])


@pytest.mark.parametrize(
    "typed", ["5330-01-367-2308", "5330013672308", "5330 01 367 2308", "5330.01.367.2308", "013672308", "01-367-2308"]
)
def test_a_code_is_found_however_it_is_typed_and_first_where_it_is_listed(shop, typed):
    assert pages(shop, typed) == [5, 3]


def test_a_code_is_never_corrected(shop):
    results = shop.search(Query("5330-01-367-2309"))
    assert (all(hit.weak for hit in results.hits), results.also_searched) == (True, [])


def test_a_machines_name_chooses_the_manual_and_the_words_choose_the_page(library, folder):
    pages_of = [["#1-1. MODELS", "This book covers the {}."], ["#1-2. BELT", "Tension the drive belt by its idler."]]
    books = {
        f"{name}.pdf": manual(*([line.format(name) for line in page] for page in pages_of), name=f"BOOK {index}")
        for index, name in enumerate(["KX200", "KX350"])
    }
    ingest(library, put(folder, books))
    for name in ("KX200", "KX350"):
        hit = find(library, f"drive belt tension on the {name}", group=False)[0]
        assert (hit.path, hit.page) == (f"shop/{name}.pdf", 2)


def test_a_folders_name_counts(library, folder):
    ingest(library, put(folder, {f"{name}/care.txt": f"Grease the chain. {name[0]}" for name in ("hoist", "mixer")}))
    assert [paths(find(library, f"{name} chain grease"))[0] for name in ("hoist", "mixer")] == [
        "hoist/care.txt",
        "mixer/care.txt",
    ]


def test_a_page_with_every_word_is_not_crowded_out_by_rows_with_one(library, folder):
    table = "id,text\n" + "".join(f"{n},{('fire', 'order')[n % 2]}\n" for n in range(300))
    filler = " ".join(f"word{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(80))
    ingest(library, put(folder, {"rows.csv": table, "data.txt": f"{filler} order of fire"}))
    scored = []
    library.pipeline.rerankers.append(lambda _, candidates: scored.extend(candidates) or candidates)
    library.search(Query("fire order"))
    assert any("order of fire" in (each.segment.text or "") for each in scored)


@pytest.mark.parametrize(
    ("typed", "row", "variant"),
    [
        ("injecter nozle dribbles", 4, Variant("injecter", "injector")),
        ("glowplug relay", 3, Variant("glowplug", "glow plug")),
    ],
)
def test_a_misspelt_word_is_searched_as_the_nearest_too_and_the_reply_says_so(shop, typed, row, variant):
    assert (rows(shop, typed)[0], variant in shop.search(Query(typed)).also_searched) == (row, True)


def test_guesses_with_one_stem_are_told_once(library, folder):
    ingest(library, put(folder, {"a.txt": "gasket", "b.txt": "gaskets"}))
    assert library.search(Query("gaskett")).also_searched == [Variant("gaskett", "gasket")]


def test_a_split_word_is_joined(shop):
    assert pages(shop, "tail stock clamp")[0] == 5


def test_a_guess_alone_makes_no_hit_strong_and_a_quoted_word_is_not_guessed_at(shop):
    results = shop.search(Query("seined"))
    assert (results.also_searched, results.hits[0].weak) == ([Variant("seined", "seized")], True)
    assert shop.search(Query('"injecter"')).also_searched == []


def test_shorthand_works_both_ways_and_left_is_not_right(shop, folder):
    assert (rows(shop, "left track roller")[0], rows(shop, "right hand track roller")[0]) == (1, 2)
    assert rows(shop, "unserviceable relay") == [3]
    ingest(shop, put(folder, {f"{side}.txt": f"The {side} mirror is cracked." for side in ("left", "right")}))
    assert [paths(find(shop, f"{side} mirror"))[0] for side in ("LH", "R/H")] == ["left.txt", "right.txt"]


def test_the_snippet_is_the_row_with_the_value_and_its_box_is_on_that_row(shop):
    hit = find(shop, "how do I fix the tailstock clamp torque", group=False)[0]
    assert "Tailstock clamp | T-9 | 85 Nm" in hit.snippet
    assert {hit.snippet[start:end].lower() for start, end in hit.highlights} == {"tailstock", "clamp"}
    ((left, top, right, bottom),) = hit.boxes
    assert top < (130 + 15 * 28 - 3) / HEIGHT < bottom < top + 0.03
    assert left < 0.11 < 0.75 < right


def test_a_weak_hit_never_stands_above_a_strong_one(shop):
    for text in ("spindle bearing", '"oiled paper" coolant', "injecter", "gasket 5330013672308", "roller"):
        weak = [hit.weak for hit in shop.search(Query(text, limit=50, group=False)).hits]
        assert (weak, weak[-1]) == (sorted(weak), True)
