import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hogpose_jobs import JobError
from hogpose_jobs.inputs.manifests import read_manifest
from hogpose_jobs.inputs.records import Input

ROWS = [
    {"source": "in/é 1.jpg", "id": "007", "x": -1.5, "y": 2, "w": 30, "h": 40},
    {"source": "b.jpg", "id": None, "x": None, "y": None, "w": None, "h": None},
]


def listed(path, *cells, **named):
    return Input(str(path), *cells, **named, repeats=True)


def expected(folder):
    return [listed(folder / "in/é 1.jpg", "007", (-1.5, 2, 30, 40)), listed(folder / "b.jpg")]


def read(folder, text, name="list.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return list(read_manifest(str(folder / name)))


@pytest.mark.parametrize(
    "text",
    [
        "source,id,x,y,w,h\nin/é 1.jpg,007,-1.5,2,30,40\nb.jpg,,,,,\n",
        "\ufeffSource;ID;X;Y;W;H\r\nin\\é 1.jpg;007;-1,500;2;30;40\r\n;;;;;\r\nb.jpg\r\n",
        "My faces, by source\n\nh\tw\ty\tx\tid\tnote\tsource\n"
        "40\t30\t2\t-1.5\t007\thi\tin/é 1.jpg\n\t\t\t\t\t\tb.jpg",
        'source, id, x, y, w, h,\r"in/é 1.jpg", 007, "-1,5", 2, 30, 40,\r./in/../b.jpg, , NA, NA, NA, NA,',
    ],
    ids=["clean", "European spreadsheet", "title and tabs", "typed"],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == expected(tmp_path)


def test_beside_decimal_commas_a_point_marks_thousands(tmp_path):
    (row,) = read(tmp_path, "source;x;y;w;h\na.jpg;1200;2,5;1.030,25;4\n")
    assert row.box == (1200, 2.5, 1030.25, 4)


def test_json_lines_parquet_and_coco(tmp_path):
    assert read(tmp_path, "\n\n".join(map(json.dumps, ROWS)), "list.jsonl") == expected(tmp_path)
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "list.parquet")
    assert list(read_manifest(f"{tmp_path}/list.parquet")) == expected(tmp_path)
    coco = {
        "images": [{"id": 5, "file_name": "in/é 1.jpg"}, {"id": 6, "file_name": "b.jpg"}],
        "annotations": [{"id": "007", "image_id": 5, "bbox": [-1.5, 2, 30, 40]}],
    }
    assert read(tmp_path, json.dumps(coco), "list.json") == expected(tmp_path)


@given(
    st.lists(
        st.tuples(
            st.text("ab ,;\t\"'|=é\n", min_size=1).map(lambda text: f"<{text}>"),
            st.tuples(st.floats(-1e5, 1e5), st.floats(-1e5, 1e5), st.floats(1, 1e5), st.floats(1, 1e5)),
        ),
        max_size=4,
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_writes_comes_back(tmp_path, rows, delimiter):
    with (tmp_path / "list.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [("source", "id", *"xywh"), *((text, text, *box) for text, box in rows)]
        )
    assert list(read_manifest(f"{tmp_path}/list.csv")) == [
        listed(tmp_path / text, text, box) for text, box in rows
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.jpg,1,2,wide,4", "w is 'wide'"),
        ("a.jpg,1,2,,4", "w is ''"),
        ("a.jpg,1,2,0,4", "at least 1"),
        ("a.jpg,inf,2,3,4", "in pixels"),
        ('a.jpg,"1,234",2,3,4', "decimals or thousands"),
        (",1,2,3,4", "source must be"),
    ],
)
def test_a_bad_row_spoils_only_itself(tmp_path, row, cause):
    bad, good = read(tmp_path, f"source,x,y,w,h\n{row}\nb.jpg,1,2,3,4\n")
    assert cause in bad.error and "list.csv, line 2" in bad.error
    assert good == listed(tmp_path / "b.jpg", box=(1, 2, 3, 4))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("list.csv", "file,x\na.jpg,1", "column named source"),
        ("list.csv", "", "column named source"),
        ("list.csv", "source,x,y,width,height\na.jpg,1,2,3,4", "missing: w, h"),
        ("list.csv", "source;x;y;w;h\na.jpg;1.200;2;3;4", "decimals or thousands"),
        ("list.csv", "source,Source\na,b", "twice"),
        ("list.csv", "source,id\na,b.jpg,1", "line 2 has more cells"),
        ("list.csv", 'source,id\n"a.jpg,1\nb.jpg,2\n', "quote"),
        ("list.csv", "source\né.jpg", "UTF-8"),
        ("list.jsonl", '{"source": "a"}\n[1]', "line 2"),
        ("list.json", "[]", "COCO"),
        ("list.parquet", "source", "Parquet"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(tmp_path, name, text, cause):
    with pytest.raises(JobError, match=cause):
        read(tmp_path, text, name, "latin-1")
