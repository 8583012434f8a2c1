"""What a taught model is shown, and how its fit went."""

from actiond.core.regions import WHOLE
from actiond.schema.options import Excerpt, Label, RegionField
from actiond.schema.results import Documented


class Example(Documented):
    id: str
    label: str
    source: str
    group: str = ""
    base: str
    """The model whose view of the video was kept."""
    window_s: float
    """How long each of its windows is."""
    duration_s: float | None = None
    """Null in examples that release 0.1 stored."""


class AddedExample(Example):
    previous_label: str | None = None
    """If the model had this video already: its label until now."""


class NewExample(Excerpt):
    """What a part of a video is an example of."""

    model: str
    label: Label
    group: str = ""
    region: RegionField = WHOLE
    removals: int | None = None
    """How often the model had been removed when the upload began. After one more, the example is refused."""


class Mistake(Documented):
    id: str
    source: str
    label: str
    answer: str


class FitReport(Documented):
    name: str
    version: str
    labels: list[str]
    examples: dict[str, int]
    accuracy: float | None = None
    """From 0 to 1, on examples held out group by group. Null if there is nothing to tell apart or hold out."""
    recall: dict[str, float] = {}
    confusion: dict[str, dict[str, int]] = {}
    """For each true label, how often each label was answered."""
    mistakes: list[Mistake] = []
    """The examples that got a wrong answer when they were held out."""
    warnings: list[str]
