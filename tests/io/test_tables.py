import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rimline import Image
from rimline.io import read_points
from rimline.io.tables import parse_numbers, read_table, write_table

POINTS = [(1.5, 20), (3, 40.25), (-5, 6)]


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "row,col\n1.5,20\n3,40.25\n-5,6\n",
        "x,y\n20,1.5\n40.25,3\n6,-5",
        "col,row\r\n20,1.5\r\n40.25,3\r\n6,-5\r\n",
        "\ufeffX;Y\n20;1,5\n40,25;3\n6;-5\n",
        "X;Y\n20,0;1,5\n40,25;3,0\n6,0;-5,0\n",
        'X,Y\n"20","1,5"\n"40,25",3\n6,−5\n',
        "Cell 7, drawn on 3 May;;\n;;\nrow;col;\n1,5;20;\n;;\n3;40,25;\n\n-5;6;\n",
        "\n\nSlide,12,14\nrow,col\n1.5,20\n3,40.25\n-5,6\n",
        "sep=;\nrow;col\n1.5;20\n3;40.25\n-5;6\n",
        " ,Area,X,Y,Slice\n1,0,20,1.5,1\n2,0,40.25,3,1\n3,0,6,-5,1\n",
        " \tLabel\tX\tY\n1\ta b\t20\t1.5\n2\ta b\t40.25\t3\n3\ta b\t6\t-5\n",
        "index,axis-0,axis-1\n0,1.5,20\n1,3,40.25\n2,-5,6\n",
        "X (px), Y (px)\n20, 1.5\n40.25, 3\n6, -5\n",
        "# x y\n2.0e+01 1.5e+00\n40.25   3\n6 -5\n",
        "x,y\npx,px\n20,1.5\n40.25,3\nx,y\n6,-5",
        "1.5,20\n3,40.25\n-5,6\n",
        "1,5\t20\n3\t40,25\n-5\t6\n",
        "1,5 20,0\n3,0 40,25\n-5,0 6,0\n",
    ],
)
def test_points_as_people_save_them(saved, text):
    np.testing.assert_array_equal(read_points(saved(text)), POINTS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("row,col\n1,2\n3,abc\n", "line 3: col 'abc' is not a number"),
        ("row,col\n1,abc\n3,4\n", "line 2: col 'abc' is not a number"),
        ("row,col\n1,\n3,4\n", "line 2: col '' is empty"),
        ("row,col\n1,2\n3,nan\n", "line 3: col 'nan' is not a number"),
        ("1,abc\n3,4\n5,6\n", "'abc' is not a number"),
        ('row,col\n1,2\n3,"1,234"\n', "thousands separator"),
        ("row,col\n1,5,2,5\n", "line 2: 4 cells under 2 columns"),
        ("a,b\n1,2\n", "row,col or x,y"),
        ("x (µm),y (µm)\n1,2\n", "in pixels"),
        ("1,2,3\n4,5,6\n", "3 unnamed columns"),
        ("x,y,x\n1,2,3\n", "two columns named 'x'"),
        ("row,col\n", "needs rows"),
        ("hello\n", "needs"),
    ],
)
def test_doubtful_tables_say_why(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_points(saved(text))


def test_other_encodings_are_named(saved):
    with pytest.raises(ValueError, match="save it as CSV UTF-8"):
        read_points(saved("row,col\n1,2\n", "utf-16"))


def test_points_in_a_volume(saved):
    grid = Image(np.zeros((9, 9, 9))).grid
    for text in "x,y,z\n3,2,1\n", "slice,row,col\n1,2,3\n", "i,j,k\n1,2,3\n", "1,2,3\n":
        np.testing.assert_array_equal(read_points(saved(text), grid), [(1, 2, 3)])


@pytest.mark.parametrize(
    "text",
    [
        "case,image,click,spacing\n007,a b.png,124 125.5,\n",
        '\ufeffStudy 4,,\n\nCase , Image,Click\n007 , a b.png,"124,125.5"\n,,\n',
        "image;click;case;spacing\r\na b.png;124 125,5;007;\r\n",
        "image\tclick\tcase\na b.png\t(124, 125.5)\t007\n",
    ],
)
def test_cases_as_people_save_them(saved, text):
    (row,) = read_table(saved(text), required=("image", "click")).rows
    assert (row["case"], row["image"], row.numbers("click"), row.numbers("spacing")) == (
        "007",
        "a b.png",
        (124, 125.5),
        None,
    )


def test_a_missing_column_is_named(saved):
    with pytest.raises(ValueError, match="columns image, click"):
        read_table(saved("image,at\na.png,1 2\n"), required=("image", "click"))


@pytest.mark.parametrize("text", ["0.5 2", "0.5,2", "0,5 2", "[0.5, 2]", "0,5; 2", "0.5 x 2", "0.5×2"])
def test_lists_of_numbers(text):
    assert parse_numbers(text) == (0.5, 2)


@given(st.text(" =+-@\t\r\nab,\"'1", max_size=6), st.floats(allow_nan=False, allow_infinity=False))
def test_text_stays_text_and_numbers_stay_numbers(tmp_path_factory, text, number):
    path = tmp_path_factory.getbasetemp() / "safe.csv"
    write_table(path, [{"=name": text, "value": number}])
    with path.open(newline="") as file:
        header, (cell, value) = csv.reader(file)
    assert header == ["'=name", "value"] and float(value) == number
    assert cell in (text, f"'{text}") and not cell.lstrip(" \n").startswith(tuple("=+-@"))
