"""A scorer of `vtn`'s windows for a list of labels."""

from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from actiond.models.base import Scorer
from actiond.models.named.judge import Judge
from actiond.models.named.lexicon import shipped_lexicon
from actiond.models.named.reading import Compute, LabelReader, Reading
from actiond.models.named.sight import see, see_sliding
from actiond.models.siglip.model import Siglip
from actiond.models.vtn.model import Vtn

REMEMBERED_LABELS = 4096

_READINGS: WeakKeyDictionary[Vtn, LRUCache[str, Reading]] = WeakKeyDictionary()


async def scorer_for(vtn: Vtn, siglip: Siglip, labels: Sequence[str], compute: Compute) -> Scorer:
    """New labels are read one after another, so that a long list takes one worker at most, and in turns."""
    lexicon = await compute(shipped_lexicon)
    reader = LabelReader(lexicon, vtn.names, siglip)
    remembered = _READINGS.setdefault(vtn, LRUCache(REMEMBERED_LABELS))
    readings = []
    for label in labels:
        reading = remembered.get(label) or await reader.read(label, compute)
        remembered[label] = reading
        readings.append(reading)
    judge = Judge(lexicon, readings)
    look, look_sliding = partial(see, vtn, siglip), partial(see_sliding, vtn, siglip)
    return Scorer(
        labels,
        lambda window: judge.score(look(window)),
        sliding=lambda window: judge.score(look_sliding(window)),
    )
