"""Properties of our own parsers. Those of CSV, run lengths and VRML's polygons are with their jobs."""

import fnmatch
import json
import tarfile
import zipfile
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hogpose import Lens
from hogpose.settings import SettingError
from hogpose_jobs import options
from hogpose_jobs.inputs import indexes
from hogpose_jobs.inputs.fetching import Failure, Request, fetch
from hogpose_jobs.inputs.folders import match
from hogpose_jobs.inputs.manifests import read_manifest
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.inputs.rows import labelled_numbers
from hogpose_jobs.inputs.sensors import read_rig
from hogpose_jobs.job_files import read_job
from hogpose_jobs.outputs.rereading import read_table
from hogpose_jobs.outputs.schema import OPENS_PHOTO, PHOTO, SCHEMA
from hogpose_jobs.outputs.tables import FORMATS, description
from hogpose_jobs.storage.locations import locate, shown, suffix_of
from hogpose_jobs.storage.reading import facts_of
from hogpose_jobs.training.vrml import read_vrml
from tests.recordings import write_cal

NAMES = st.text(
    st.characters(categories=["L", "N", "P", "S"], exclude_characters="/\\:"), min_size=1, max_size=8
)
NUMBERS = st.floats(1, 900).map(lambda value: round(value, 2))
TRIPLES = st.tuples(*[st.floats(-0.5, 0.5)] * 3)


@given(st.tuples(*[NUMBERS] * 4), TRIPLES, TRIPLES, st.sampled_from(["\n", "\r\n", " \t"]))
def test_two_cameras_in_any_common_frame_give_the_same_rig(tmp_path, intrinsics, turn, frame, ending):
    lens, common = Lens(*intrinsics, (0.1, 0, 0, 0)), Rotation.from_rotvec(frame).as_matrix()
    between, shift, origin = (
        Rotation.from_rotvec(turn).as_matrix(),
        np.array([-25, 3, 1]),
        100 * np.array(frame),
    )
    write_cal(tmp_path / "depth.cal", lens, common, origin, (48, 64))
    write_cal(tmp_path / "rgb.cal", lens, between @ common, between @ origin + shift, (48, 64))
    (tmp_path / "rgb.cal").write_text((tmp_path / "rgb.cal").read_text(), "utf-8-sig")
    (tmp_path / "depth.cal").write_bytes(
        (tmp_path / "depth.cal").read_bytes().replace(b"\n", ending.encode())
    )
    calibration, sizes = read_rig(str(tmp_path))
    assert (calibration.colour, calibration.depth, sizes) == (lens, lens, (64, 48, 64, 48))
    np.testing.assert_allclose(
        [*calibration.rotation, *calibration.translation], [*between.ravel(), *shift], atol=1e-9
    )


@given(
    st.binary()
    | st.lists(st.sampled_from([b"0", b"1", b"nan", b"inf", b"-1"]), min_size=27, max_size=27).map(b" ".join)
)
def test_what_is_no_calibration_is_refused(tmp_path, data):
    for name in ("rgb.cal", "depth.cal"):
        (tmp_path / name).write_bytes(data)
    with pytest.raises(ValueError, match="calibration"):
        read_rig(str(tmp_path))


@given(
    st.lists(st.booleans() | st.integers(0, 10**6) | st.floats(1e-9, 1e9), min_size=1), st.integers(-30, 30)
)
def test_settings_come_back_as_typed(values, power):
    assert options.setting(f" Cell={', '.join(map(str, values))},2^{power}") == (
        "cell",
        [*values, 2.0**power],
    )


@given(st.text("c=,^-.019e", max_size=12) | st.sampled_from(["c=2^9999", "c=0^-1"]))
def test_any_other_setting_is_wrong_usage(text):
    try:
        _, values = options.setting(text)
    except ValueError:
        return
    assert len(values) == text.partition("=")[2].count(",") + 1


@given(
    st.sampled_from(options.ANNOTATE),
    st.booleans() | st.integers() | NUMBERS | st.text("ab,5") | st.lists(NUMBERS),
)
def test_a_job_files_value_has_its_options_type_or_is_refused(tmp_path, option, value):
    (path := tmp_path / "job.toml").write_text(
        f'inputs = "a"\noutput = "b"\n{option.flag} = {json.dumps(value)}'
    )
    try:
        read = read_job(path, {})[option.name]
    except SettingError as error:
        assert "job.toml" in str(error)
    else:
        assert type(read) in {float: (int, float), options.angles: (int, float, tuple)}.get(
            option.kind, [option.kind]
        )


@given(st.lists(st.tuples(NAMES, st.tuples(*[NUMBERS] * 4), st.floats(-90, 90)), min_size=1, max_size=5))
def test_every_form_of_manifest_gives_the_same_inputs(tmp_path, faces):
    rows = [
        {"source": f"a{name}.jpg", **dict(zip("xywh", box, strict=True)), "yaw": yaw}
        for name, box, yaw in faces
    ]
    (tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, rows)))
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "m.parquet")
    images = [{"id": number, "file_name": row["source"]} for number, row in enumerate(rows)]
    marks = [{"image_id": number, "bbox": box, "yaw": yaw} for number, (_, box, yaw) in enumerate(faces)]
    (tmp_path / "m.json").write_text(json.dumps({"images": images, "annotations": marks}))
    lines = (
        ";".join(
            [
                '"' + row["source"].replace('"', '""') + '"',
                *(str(own).replace(".", ",") for own in list(row.values())[1:]),
            ]
        )
        for row in rows
    )
    (tmp_path / "m.csv").write_text("\n".join(["source;x;y;w;h;yaw", *lines]), "utf-8")
    for suffix in ("jsonl", "parquet", "json", "csv"):
        read = [
            (own.source, own.box, labelled_numbers(own)[0]) for own in read_manifest(f"{tmp_path}/m.{suffix}")
        ]
        assert read == [(f"{tmp_path}/a{name}.jpg", box, yaw) for name, box, yaw in faces]


@given(
    st.sets(st.text("ab1", min_size=1, max_size=3), max_size=6),
    st.lists(st.sampled_from(["a", "b", "*", "?", "[a1]"]), min_size=1, max_size=3),
)
def test_a_pattern_matches_as_the_shell_does(names, steps):
    with TemporaryDirectory() as folder:
        for name in names:
            Path(folder, f"{name}.jpg").touch()
        found = [Path(location).stem for location, _ in match(f"{folder}/{''.join(steps)}.jpg")]
    assert found == sorted(fnmatch.filter(names, "".join(steps)))


@given(st.lists(st.binary(min_size=1, max_size=900), min_size=1, max_size=4), st.floats(0, 1), st.booleans())
def test_a_cut_archive_never_gives_a_wrong_member(contents, share, as_tar):
    file, members = BytesIO(), {f"{number}.jpg": data for number, data in enumerate(contents)}
    with tarfile.open(fileobj=file, mode="w") if as_tar else zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            (header := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(header, BytesIO(data)) if as_tar else archive.writestr(name, data)
    whole = file.getvalue()
    with TemporaryDirectory() as folder:
        (path := Path(folder, "archive")).write_bytes(whole[: round(len(whole) * share**2)])
        source = Input(str(path), stamp=facts_of(str(path)).stamp, container="tars" if as_tar else "zips")
        results = [(own.member, fetch(Request([own]))) for own in indexes.contents(source)]
    read = {name: data.read() for name, data in results if not isinstance(data, Failure)}
    assert read.items() <= members.items()
    assert read == members or len(read) < len(results)


@given(
    st.lists(
        st.tuples(st.text(min_size=1).filter(lambda own: own[0] != "'" and "\0" not in own), NUMBERS),
        min_size=1,
    ),
    st.sampled_from(list(FORMATS)),
)
def test_a_table_is_read_back_as_written(tmp_path, faces, suffix):
    eyes = {name: 1.0 for name in SCHEMA.names if "eye" in name}
    rows = [
        {
            "source": "/a.tar",
            "member": member,
            "face": 0,
            "status": "ok",
            "yaw": yaw,
            **dict.fromkeys("xywh", 2.0),
            **eyes,
        }
        for member, yaw in faces
    ]
    table = pa.Table.from_pylist(rows, SCHEMA).append_column(PHOTO, [range(len(rows))])
    with (path := tmp_path / f"faces{suffix}").open("wb") as file:
        FORMATS[suffix].write(
            lambda: [table.append_column(OPENS_PHOTO, [[True] * len(rows)])], file, description({})
        )
    read = pa.concat_tables(read_table(str(path)))
    assert list(zip(read["member"].to_pylist(), read["yaw"].to_pylist(), strict=True)) == faces


@given(st.lists(st.sampled_from(["..", ".", "a", ""]), max_size=6))
def test_a_relative_name_stays_in_its_bucket(steps):
    assert locate("/".join([".", *steps, "x.jpg"]), "s3://bucket/d").startswith("s3://bucket/")


@given(st.text("pw/+%", min_size=1), st.sampled_from(["http", "HTTPS"]))
def test_a_password_with_a_slash_and_a_query_are_not_taken_for_the_path(password, scheme):
    assert shown(f"{scheme}://ann:{password}@host/a.jpg") == f"{scheme}://ann@host/a.jpg"
    assert shown(f"{scheme}://host:80/{password}@2x.jpg") == f"{scheme}://host:80/{password}@2x.jpg"
    assert suffix_of(f"{scheme}://host/a.ZIP?{password}.x") == ".zip"


@given(st.lists(st.integers(1, 9) | st.none(), max_size=5))
def test_a_vrml_name_stands_for_its_latest_node(sizes):
    shapes, expected = [], []
    for size in (1, *sizes):
        expected.append(size or expected[-1])
        points = f"DEF C Coordinate {{ point [0 0 0, {size} 0 0, 0 1 0] }} # DEF C\n" if size else "USE C"
        shapes.append(f"Shape {{ geometry IndexedFaceSet {{ coord {points} coordIndex [0 1 2] }} }}")
    assert [mesh.vertices.max() for mesh in read_vrml("\n".join(["#VRML V2.0 utf8", *shapes]))] == expected
