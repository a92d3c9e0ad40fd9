"""Any history of listings, commits and interruptions ends in the rows of the last listing."""

import posixpath
from tempfile import TemporaryDirectory

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from hogpose_jobs.inputs.fetching import Outcome
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.outputs.schema import SCHEMA
from hogpose_jobs.state import ledger
from hogpose_jobs.storage.locations import locate, shown

ROWS = st.lists(
    st.tuples(st.sampled_from("abcdef"), st.sampled_from([None, "1", "2"])), min_size=1, max_size=9
)
STAMPS = st.fixed_dictionaries(dict.fromkeys("abcdef", st.sampled_from("123")))


def made_up(own):
    """As many rows as the input's stamp says."""
    return [{"source": own.source, "id": own.id, "face": face} for face in range(int(own.stamp))]


def run(output, inputs, photos_before_stop):
    with ledger.open_ledger(output) as own:
        own.resume({}, "default", False, False)
        own.plan.add_inputs(inputs)
        todo, _ = own.plan.match(own.record.first_segment, False)
        own.save()
        for number, photo in enumerate(own.plan.todos()):
            if number == photos_before_stop:
                return None
            assert photo.inputs == [other for other in inputs if other.source == photo.inputs[0].source]
            rows = pa.Table.from_pylist([row for one in photo.inputs for row in made_up(one)], SCHEMA)
            own.add(
                rows, photo.marks, [Outcome.DONE] * len(photo.marks), [int(one.stamp) for one in photo.inputs]
            )
            if number % 2:
                own.commit()
        own.commit()
        table = pa.concat_tables(own.rows()).select(["source", "id", "face"]).to_pylist()
        own.finish([])
        return todo, table


@settings(max_examples=60)
@given(st.lists(st.tuples(ROWS, STAMPS, st.none() | st.integers(0, 4)), min_size=1, max_size=4))
def test_no_row_is_lost_doubled_or_stale(monkeypatch, history):
    monkeypatch.setattr(ledger, "_ROWS", 4)
    monkeypatch.setattr(ledger, "_MOST_SMALL_SEGMENTS", 1)
    monkeypatch.setattr("os.fsync", lambda file: None)
    with TemporaryDirectory() as folder:
        for rows, stamps, stop in history:
            inputs = [
                Input(f"/{name}", identifier, stamp=stamps[name], repeats=True) for name, identifier in rows
            ]
            expected = [row for own in inputs for row in made_up(own)]
            if result := run(f"{folder}/out.csv", inputs, stop):
                assert result[1] == expected
                assert run(f"{folder}/out.csv", inputs, None) == (0, expected)


@given(st.lists(st.sampled_from(["a", "é b", ".", "..", "", "..c"]), min_size=1, max_size=6).map("/".join))
def test_a_location_is_absolute_and_stays_as_it_is(name):
    location = locate(name.lstrip("/"), "/no/such/folder")
    assert location == posixpath.normpath(f"/no/such/folder/{name}") == locate(location)


@given(st.text("pw:@%!", min_size=1))
def test_no_password_is_shown(password):
    assert shown(f"cannot read ftp://ann:{password}@host/a@b.jpg") == "cannot read ftp://ann@host/a@b.jpg"
