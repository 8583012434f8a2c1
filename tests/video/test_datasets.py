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
        ("path;label;start_s\nwave/a.mp4;wave;1,200", "thousands or decimals"),
    ],
)
def test_what_is_unclear_is_named(folder, text, cause):
    with pytest.raises(InvalidError, match=cause):
        read_dataset(listing(folder, text))
