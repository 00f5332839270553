import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivestyle.report.names import Names
from drivestyle.tables.names import name_key

PEOPLE = Names(["Anna Berg", "Jan van Dijk", "José", "Jo Smith", "d4", "17", "王伟", "Joanna"])


@pytest.mark.parametrize(
    "text",
    [
        "Anna's van",
        "annasvan",
        "BERG-2",
        "van_dijk",
        "jose 1",
        "JosVan",
        "jo2",
        "d4-car",
        "王伟的车",
    ],
)
def test_a_text_that_points_to_someone_else_is_withheld(text):
    assert PEOPLE.shown(text, "Joanna") is None


@pytest.mark.parametrize("text", ["van 17", "KA-XY 204", "Ford Transit", "Berg's van", "d44"])
def test_other_text_and_ones_own_name_are_shown(text):
    assert PEOPLE.shown(text, "Anna Berg") == text


@given(st.lists(st.text(min_size=1, max_size=300), max_size=8, unique_by=name_key))
def test_file_names_are_safe_and_distinct_on_any_disk(names):
    names = {*names, "CON", "../up", "a/b", "a:b", "Rene", "René", "x" * 300, "x" * 301, "."}
    files = [PEOPLE.page_file(name, kind) for name in names for kind in ("driver", "vehicle")]
    assert len({unicodedata.normalize("NFD", file).casefold() for file in files}) == len(files)
    for file in files:
        assert re.fullmatch(
            r'[^\x00-\x20<>:"/\\|?*.#%-][^\x00-\x20<>:"/\\|?*.#%]*-\w{10}\.html', file
        )
        assert len(file.encode()) < 255


def test_a_file_name_outlasts_other_drivers_and_other_typing():
    file = Names([]).page_file("Anna Berg", "driver")
    assert file.startswith("anna-berg-")
    assert PEOPLE.page_file("ANNA  BERG", "driver") == file
    assert PEOPLE.page_file("Anna's van", "vehicle").startswith("vehicle-")
