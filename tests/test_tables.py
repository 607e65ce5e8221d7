"""A table as people really save it gives the clean file's samples, or a message that names the cause."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import QUICK_ARGUMENTS, problem

from nasx import NasxError
from nasx.data.formats import tables
from nasx.data.settings import TaskSettings
from nasx.data.sources import read_data, read_inputs

X = np.random.default_rng(0).standard_normal((30, 6)).round(4)
LABELS = {
    "numbers": [1, 2, 3],
    "words": ["cat", "NA", "None"],
    "scripts": ["猫", "собака", "كلب"],
    "quoted": ['"a, b"', "c", "d"],
}


def cells(labels="numbers", header=True, first=False):
    rows = [[*(f"t{i}" for i in range(6)), "Label"]] * header
    rows += [[*map(str, row), str(LABELS[labels][n % 3])] for n, row in enumerate(X)]
    return [row[-1:] + row[:-1] for row in rows] if first else rows


def save(rows, name="data.csv", separator=",", encoding="utf-8"):
    Path(name).write_text("\n".join(map(separator.join, rows)), encoding)
    return name


def read(name, **settings):
    return read_data(name, TaskSettings.parse(settings)).train


@given(
    separator=st.sampled_from([",", ";", "\t", " ", ", ", "|"]),
    labels=st.sampled_from(list(LABELS)),
    title=st.sampled_from(["", "Measurements of 3 May 2024", "# exported, by hand", "Run 7{}"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    flags=st.tuples(*[st.booleans()] * 8),
)
def test_however_it_was_saved(separator, labels, title, ending, flags):
    header, first, commas, mark, blanks, index, trailing, shouted = flags
    rows = cells(labels, header, first)
    if commas and "," not in separator:
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    if index and separator != " ":
        rows = [["" if header and not n else str(n - header), *row] for n, row in enumerate(rows)]
    lines = [separator.join(row) + separator * trailing for row in rows]
    lines[0] = lines[0].upper() if header and shouted else lines[0]
    empty = separator * (len(rows[0]) - 1 + trailing)
    if blanks:
        lines = ["", *lines[:1], empty, *lines[1:9], "", "  ", *lines[9:], empty, ""]
    Path("data.csv").write_bytes(("\ufeff" * mark + ending.join([title.format(empty)] * bool(title) + lines)).encode())
    train = read("data.csv")
    assert (train.x == X).all()
    assert train.y.tolist() == [label.strip('"') if isinstance(label, str) else label for label in LABELS[labels]] * 10


def test_columns_by_name_or_position_and_a_header_of_numbers(monkeypatch):
    monkeypatch.setattr(tables, "_CELLS_AT_ONCE", 50)
    rows = [["site", "fat", "850", "852", "854", "856", "note"]]
    rows += [[f"s{n % 5}", *map(str, row[:5]), "text"] for n, row in enumerate(X)]
    for settings in ({"y": "FAT", "groups": "site", "drop": ["note"]}, {"y": 1, "groups": 0, "drop": [-1]}):
        train = read(save(rows), **settings)
        assert (train.x == X[:, 1:5]).all() and (train.y == X[:, 0]).all() and train.groups[6] == "s1"
    assert (read(save([list("0123456"), *cells(header=False)]), y=[0, 1]).y == X[:, :2]).all()


def test_ucr_files_have_their_label_first_and_may_be_padded():
    rows = [[f"{n % 2:.7e}", *map(str, np.arange(6 - n % 3) ** 2 + n), *["NaN"] * (n % 3)] for n in range(30)]
    posed = problem(save(rows, "Toy_TRAIN.tsv", "\t"))
    assert posed.task.labels == (0, 1) and posed.whole.samples.lengths.tolist() == [6, 5, 4] * 10


@pytest.mark.parametrize(
    "new", [cells(), cells(header=False), [row[:-1] for row in cells(header=False)], cells(first=True)]
)
def test_new_inputs_may_have_a_header_and_labels_or_not(new):
    form = read_data(save(cells()), TaskSettings()).form
    assert (read_inputs(save(new, "new.csv", ";"), TaskSettings(), form)[0].x == X).all()


@pytest.mark.parametrize("missing", ["NaN", "NA", "#N/A", "?"])
def test_a_row_of_missing_values_is_not_skipped_like_a_blank_one(missing):
    form, rows = read_data(save(cells()), TaskSettings()).form, [row[:-1] for row in cells()]
    with pytest.raises(NasxError, match=r"Line 7 of new\.csv has only missing values"):
        read_inputs(save([*rows[:5], [""] * 6, [missing] * 6, *rows[5:]], "new.csv"), TaskSettings(), form)


def changed(row, column, value, rows=None):
    rows = [list(own) for own in rows or cells()]
    rows[row][column : column + 1] = [] if value is None else value.split("+")
    return rows


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (changed(4, 2, "oops"), "column 't2' has 'oops' in sample 3"),
        (changed(4, 2, ""), "NaN in sample 3"),
        (changed(30, 5, ""), "NaN in sample 29"),
        (changed(4, 6, ""), "missing value for its label"),
        (changed(4, 2, None), "Line 5 of data.csv has 6 fields"),
        (changed(0, 2, None, cells(header=False)), "Line 1 of data.csv has 6 fields"),
        (changed(250, 2, "1+2", cells() + 9 * cells(header=False)), "Expected 7 fields"),
        (changed(4, 6, "Cat", cells("words")), "differ only in letter case"),
        (changed(0, 0, "target"), "both column 'target' and column 'Label'"),
        (changed(4, 2, '"1,5"'), "one decimal mark"),
        ([[cell.replace(".", ",") for cell in row] for row in cells()], "If commas are its decimal marks"),
        ([[str(n % 2), str(7 * n), str(n % 3)] for n in range(30)], "Cannot tell which column"),
        ([['"1,234"', "17", "a"]] * 9, "decimals or thousands"),
        (cells()[:1], "Cannot find the columns"),
        ([], "is empty"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(rows, cause):
    with pytest.raises(NasxError, match=cause):
        problem(save(rows))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1251"])
def test_another_encoding_is_named(encoding):
    with pytest.raises(NasxError, match="not UTF-8"):
        read(save(changed(4, 6, "кот", cells("words")), encoding=encoding))


def with_column(name, values):
    return [[cell, *row] for cell, row in zip([name, *map(str, values)], cells(), strict=True)]


@pytest.mark.parametrize("name", ["patient_id", "Subject ID", "participantId", "Speaker"])
def test_whose_sample_it_is_makes_the_groups_and_is_never_an_input(name):
    save(with_column(name, np.arange(30) // 6))
    assert problem("data.csv").split_method == "by group (1 of 5 held out)"
    assert (read("data.csv").x == X).all() and (read("data.csv", groups=False).x == X).all()


@pytest.mark.parametrize(
    ("name", "values", "is_input"),
    [
        ("No.", range(101, 131), False),
        ("trial_id", range(0, 90, 3), False),
        ("imageID", range(0, 90, 3), False),
        ("lipid", range(0, 90, 3), True),
    ],
)
def test_row_numbers_and_ids_are_left_out(name, values, is_input):
    assert read(save(with_column(name, values))).x.shape[1] == 6 + is_input


def test_a_target_that_is_called_group_is_no_group():
    y = np.arange(30) % 3
    for source in (save(changed(0, 6, "Group")), {"x": X, "group": y}):
        assert problem(source, y="group").split_method == "stratified"
    with pytest.raises(NasxError, match="share no class"):
        problem({"x": X, "y": y, "patient_ids": y})


def test_a_list_of_names_beside_the_groups_is_not_taken_for_them():
    arrays = {"x": X, "y": np.arange(30) % 3, "speakers": list("abcde")}
    assert problem(arrays | {"speaker": np.arange(30) // 6}).split_method.startswith("by group")
    with pytest.raises(NasxError, match=r"task\.groups=false"):
        problem(arrays)


def test_the_run_says_what_became_of_the_columns(cli):
    rows = [[str(n or "row"), *row] for n, row in enumerate(with_column("user_id", np.arange(30) // 6))]
    _, output, _ = cli("run", save(rows), *QUICK_ARGUMENTS)
    assert "targets 'Label'; groups 'user_id'; left out 'row'" in output
