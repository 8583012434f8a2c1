import pytest

from actiond.core.errors import InvalidError
from actiond.video.datasets import read_dataset


@pytest.fixture
def folder(tmp_path):
    litter = [".DS_Store", "wave/.DS_Store", "wave/._a.mp4", "wave/Thumbs.db", "__MACOSX/wave/a.mp4"]
    for name in ["wave/a.mp4", "sit_down/B.MOV", *litter]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def summary(folder, data):
    return {(clip.path.relative_to(folder).as_posix(), clip.label) for clip in read_dataset(data)}


def listing(folder, text):
    (folder / "list.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "list.csv"


EXPECTED = {("wave/a.mp4", "wave"), ("sit_down/B.MOV", "sit down")}


def test_a_folder_per_label_ignores_litter(folder):
    assert summary(folder, folder) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nwave/a.mp4,wave\nsit_down/B.MOV,sit down\n",
        "wave/a.mp4,wave,train\nsit_down/B.MOV,sit down,TEST",
        "\ufeffPath;Label\r\nwave\\a.mp4;wave\r\n;\r\nSIT_DOWN\\b.mov; sit\u00a0down \r\n",
        "sep=;\nMy clips, March\n\nlabel;file;notes\n"
        "wave;C:\\Users\\x\\wave\\a.mp4;a, b, c\nsit down;./sit_down/B.MOV;\n",
        '"path"\t"label"\r"wave/a.mp4"\t"wave"\r"sit_down/B.MOV"\t"sit down"\r',
    ],
)
def test_lists_as_people_save_them(folder, text):
    assert summary(folder, listing(folder, text)) == EXPECTED


def test_a_time_range_may_be_given_by_its_end(folder):
    (clip,) = read_dataset(listing(folder, "File;Label;Start;End\nwave/a.mp4;wave;1,5;4"))
    assert (clip.start_s, clip.duration_s) == (1.5, 2.5)


def test_labels_that_differ_in_case_are_one(folder):
    assert {clip.label for clip in read_dataset(listing(folder, "wave/a.mp4,Wave\nsit_down/B.MOV,wave"))} == {"Wave"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,label\nwave/gone.mp4,wave", "line 2: there is no file"),
        ("path,label\nwave/a.mp4,", "line 2: there is no label"),
        ("path,label\nwave/a.mp4,wave, slowly", "more cells"),
        ("wave/a.mp4,wave,Alice", "the split is 'alice'"),
        ("path,label,start_s\nwave/a.mp4,wave,1:30", "number of seconds"),
        ("path,label\n".encode("utf-16"), "UTF-8"),
        ("path,label\n", "no clips"),
        ("Path,Tätigkeit\nwave/a.mp4,wave", "Path, Tätigkeit is named label"),
        ("path;label;start_s\nwave/a.mp4;wave;1,200", "thousands or decimals"),
    ],
)
def test_what_is_unclear_is_named(folder, text, cause):
    with pytest.raises(InvalidError, match=cause):
        read_dataset(listing(folder, text))


@pytest.mark.parametrize(
    "header",
    [
        "Path,Label,Start time,End time,Subset",
        "Video file,Class name,Start (s),End (s),Set",
        "file_path,action,time_start,time_end,partition",
        "FileName,Category,startSec,endSec,Split",
    ],
)
@pytest.mark.parametrize("times", ["61.5,64", "00:01:01.5,0:01:04"])
def test_headings_as_people_write_them(folder, header, times):
    (clip,) = read_dataset(listing(folder, f"{header}\nwave/a.mp4,wave,{times},Testing"))
    assert (clip.start_s, clip.duration_s, clip.split) == (61.5, 2.5, "test")


@pytest.mark.parametrize(
    ("heading", "value"),
    [("Start (ms)", "1500"), ("Start frame", "40"), ("Beginn", "0:12"), ("Usage", "test"), ("is_train", "yes")],
)
def test_a_column_that_may_hold_times_or_splits_is_named_until_it_is_set_aside(folder, heading, value):
    with pytest.raises(InvalidError) as error:
        read_dataset(listing(folder, f"path,label,{heading}\nwave/a.mp4,wave,{value}"))
    assert repr(heading) in str(error.value)
    assert len(read_dataset(listing(folder, f"path,label,#{heading}\nwave/a.mp4,wave,{value}"))) == 1


def test_other_columns_are_named_and_ignored(folder, caplog):
    (clip,) = read_dataset(listing(folder, "name,path,label,split,split2,Weather\nA,wave/a.mp4,wave,train,test,rain"))
    assert clip.split == "train" and "'Weather'" in caplog.text


def test_two_columns_with_one_meaning_are_refused(folder):
    with pytest.raises(InvalidError, match="'Start' and 'From' both"):
        read_dataset(listing(folder, "path,label,Start,From\nwave/a.mp4,wave,1,2"))


@pytest.mark.parametrize(
    "rows",
    [
        'wave/a.mp4,"wave\nsit_down/B.MOV,sit down\n',
        'wave/a.mp4,"wave\nsit_down/B.MOV,"sit down"\n',
        'wave/a.mp4,wave,"12 inch\nsit_down/B.MOV,sit down,5"\n',
        'wave/a.mp4,"wave,slowly',
        'wave/a.mp4,"wave\n' + "sit_down/B.MOV,sit down\n" * 10_000,
    ],
    ids=["never closed", "closed by a later row", "in a remark", "on the last line", "in a long list"],
)
def test_an_unclosed_quote_is_named_with_its_line(folder, rows):
    with pytest.raises(InvalidError, match="line 2: a quote"):
        read_dataset(listing(folder, f"path,label,notes\n{rows}"))


def test_a_quoted_cell_may_have_line_breaks(folder):
    text = 'path,label,notes\nwave/a.mp4,wave,"dark,\nand far"\nsit_down/B.MOV,"sit\ndown" ,a 12" stool\n'
    assert summary(folder, listing(folder, text)) == EXPECTED
