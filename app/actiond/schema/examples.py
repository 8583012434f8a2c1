"""What a taught model is shown."""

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


class NewExample(Excerpt):
    """What a part of a video is an example of."""

    model: str
    label: Label
    group: str = ""
    region: RegionField = WHOLE
