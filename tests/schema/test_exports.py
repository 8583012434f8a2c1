import csv
import io

from actiond.schema.exports import to_csv
from actiond.schema.results import Result

RESULT = {
    "id": "1", "source": "tape.mp4", "model": "vtn", "model_version": "1", "frames": 4, "warnings": [], "timing_ms": {},
    "video": {"duration_s": 12.5, "width": 64, "height": 48, "codec": "h264"}, "start_s": 0, "end_s": 12.5,
    "predictions": [{"label": "=waving", "score": 0.4, "confidence": 0.2}],
}  # fmt: skip


def table(**fields):
    return list(csv.reader(io.StringIO(to_csv(Result(**RESULT | fields)).removeprefix("\ufeff"))))


def test_a_row_with_no_action_still_has_the_duration_and_the_best_guess():
    header, row = table(action=None)
    assert header == ["source", "start_s", "end_s", "label", "score", "video_duration_s", "best_guess", "confidence"]
    assert row == ["tape.mp4", "", "", "", "", "12.5", "'=waving", "0.2"]
    assert table(action=None, segments=[])[1] == row
    assert table(action=None, predictions=[])[1][5:] == ["12.5", "", ""]


def test_a_row_with_an_action_has_them_too():
    assert table(action="=waving")[1] == ["tape.mp4", "0.0", "12.5", "'=waving", "0.4", "12.5", "'=waving", "0.2"]


def test_each_segment_is_its_own_best_guess():
    segment = {"start_s": 1, "end_s": 3, "label": "sitting", "score": 0.9, "confidence": 0.8}
    assert table(action="=waving", segments=[segment])[1] == [
        "tape.mp4",
        "1.0",
        "3.0",
        "sitting",
        "0.9",
        "12.5",
        "sitting",
        "0.8",
    ]
