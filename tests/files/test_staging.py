import polars as pl
import pytest

from drivestyle.errors import DrivestyleError
from drivestyle.files import staged, write_csv


def test_a_failed_write_leaves_earlier_files_whole(tmp_path):
    (tmp_path / "a.txt").write_text("old")

    def write():
        with staged(tmp_path) as folder:
            (folder / "a.txt").write_text("new")
            raise OSError(28, "No space left on device")

    with pytest.raises(DrivestyleError, match="No space left"):
        write()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "old"}


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(pl.DataFrame({"=name": ["=1+1", "@x", "a-b"], "n": [-1, 2, 3]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "'=name,n\n'=1+1,-1\n'@x,2\na-b,3\n"
