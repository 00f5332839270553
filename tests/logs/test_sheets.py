"""Small tables, as people save them."""

import pytest
import xlsxwriter

from drivestyle.errors import InputError
from drivestyle.tables.sheet import read_sheet

WORDS = ["trip", "driver", "style"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_text_keeps_its_cells_and_line_numbers(tmp_path, encoding, separator, end):
    lines = ["Our labels, May", "", " Driver |STYLE|", "Müller|calm|", "||", "007||"]
    path = tmp_path / "labels.csv"
    path.write_bytes(end.join(lines).replace("|", separator).encode(encoding))
    sheet = read_sheet(path, WORDS)
    assert sheet.columns == ["row", "Driver", "STYLE"]
    assert sheet.rows() == [(4, "Müller", "calm"), (6, "007", None)]


def test_a_workbook_is_read_from_the_sheet_with_the_header(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "labels.xlsx") as book:
        book.add_worksheet().write(0, 0, "Notes")
        book.add_worksheet()
        sheet = book.add_worksheet()
        for row, cells in {2: ["trip", "start", "style"], 3: [7, 1.5, "calm"]}.items():
            sheet.write_row(row, 1, cells)
    assert read_sheet(path, WORDS).rows() == [(4, "7", "1.5", "calm")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("a,b\n1,2\n", "no row is a header"),
        ("trip,style,style\n", "two columns"),
        ("trip,style\na,b,c\n", "row 2 has more cells"),
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, text, cause):
    (path := tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=f"labels.csv: .*{cause}"):
        read_sheet(path, WORDS)
