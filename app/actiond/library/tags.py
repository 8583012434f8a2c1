"""A few plain words for a video, found by searching it for each of a fixed list."""

import asyncio
import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from ulid import ULID

from actiond.core.arrays import Floats, sigmoid, softmax, unit
from actiond.library.encoders import Encoders
from actiond.library.entries import Entries, Query, is_actor, vectors_of
from actiond.library.queries import text_query
from actiond.models.named.judge import PERSON_EDGE, PERSON_SLOPE
from actiond.recognition.pool import Priority
from actiond.schema.library import TagKind, VideoTag

_WORDS: dict[TagKind, str] = {
    "setting": "living room, kitchen, bedroom, bathroom, office, classroom, shop, restaurant, corridor, lobby, "
    "staircase, gym, sports hall, stage, workshop, garage, station, street, highway, road junction, car park, "
    "courtyard, garden, park, playground, sports field, golf course, swimming pool, beach, sea, lake, forest, "
    "mountains, countryside, snow, sky, fire, night, computer screen",
    "people": "baby, child, crowd",
    "animal": "dog, cat, horse, cow, sheep, bird, fish, wild animal",
    "vehicle": "car, truck, bus, bicycle, motorcycle, train, boat, aircraft",
    "action": "walking, running, sitting, talking, eating, dancing, swimming, lying down, fighting, exercising",
}
VOCABULARY = [(kind, word) for kind, words in _WORDS.items() for word in words.split(", ")]
MOST_OF_A_KIND = 3
LEAST_CONFIDENCE = 0.2
"""One word describes a whole picture less well than a search's description does."""
SURE_ACTION = 0.8
"""X-CLIP's probability for one of its own actions."""
MOST_ENTRIES = 2000


class Tagger:
    def __init__(self, cache_dir: Path) -> None:
        self._cache_dir = cache_dir
        self._queries: list[Query] = []
        self._reading = asyncio.Lock()

    async def tags(self, encoders: Encoders, entries: Entries) -> list[VideoTag]:
        """There is always a setting: the best guess."""
        async with self._reading:
            if not self._queries:
                vectors = await self._vectors(encoders)
                self._queries = await asyncio.to_thread(
                    lambda: [text_query(encoders.lexicon, each) for each in vectors]
                )
        step = -(-len(entries) // MOST_ENTRIES)
        return await encoders.pool.run(Priority.JOB, self._tags, encoders, entries[::step], step)

    def _tags(self, encoders: Encoders, entries: Entries, step: int) -> list[VideoTag]:
        pictures, motions = vectors_of(entries)
        columns = [
            pictures @ query.picture + motions @ query.motion + entries["rival"] * query.rival + query.bias
            for query in self._queries
        ]
        word_logits = np.column_stack(columns)
        person = sigmoid(PERSON_SLOPE * (pictures @ encoders.lexicon.person - PERSON_EDGE))
        own_actions = softmax(100 * motions @ unit(encoders.vtn.texts).T)
        lengths_s = step * (entries["end_s"] - entries["start_s"])

        sightings = []
        for number, entry in enumerate(entries):
            seen = _words_in(word_logits[number], has_person=person[number] > 0.5, is_scene=not is_actor(entry))
            if person[number] > 0.5:
                seen.append(("people", "person", person[number]))
                if not is_actor(entry) and entry["frames"] > 1 and own_actions[number].max() > SURE_ACTION:
                    label = encoders.vtn.card.labels[int(own_actions[number].argmax())]
                    seen.append(("action", label, own_actions[number].max()))
            sightings += [(*each, float(lengths_s[number])) for each in seen]

        weights = np.where(is_actor(entries), 1e-6, lengths_s + 1e-3)
        duration_s = float(entries["end_s"].max())
        if not any(kind == "setting" for kind, *_ in sightings):
            sightings.append((*_best_word("setting", np.average(word_logits, axis=0, weights=weights)), duration_s))
        return _summed(sightings, duration_s)

    async def _vectors(self, encoders: Encoders) -> Floats:
        """SigLIP's for the words. Reading them takes seconds, so they are kept with the built models."""
        texts = [word for _, word in VOCABULARY]
        digest = hashlib.sha256(repr((encoders.siglip.digest, texts)).encode()).hexdigest()[:12]
        path = self._cache_dir / f"tags-{digest}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(path))
        reading = (encoders.pool.run(Priority.JOB, encoders.siglip.texts, [text]) for text in texts)
        vectors = np.vstack(await asyncio.gather(*reading))
        with suppress(OSError):  # the cache may be read-only
            partial = path.with_name(f"{ULID()}.npy")
            np.save(partial, vectors)
            partial.replace(path)
        return vectors


def _words_in(word_logits: Floats, *, has_person: bool, is_scene: bool) -> list[tuple[TagKind, str, float]]:
    """The best word of each kind that one entry shows."""
    kinds: list[TagKind] = ["animal", "vehicle"]
    if is_scene:
        kinds.append("setting")
    if has_person:
        kinds += ["people", "action"]
    best = [_best_word(kind, word_logits) for kind in kinds]
    return [(kind, word, confidence) for kind, word, confidence in best if confidence >= LEAST_CONFIDENCE]


def _best_word(kind: TagKind, word_logits: Floats) -> tuple[TagKind, str, float]:
    numbers = [number for number, (its_kind, _) in enumerate(VOCABULARY) if its_kind == kind]
    best = numbers[int(word_logits[numbers].argmax())]
    return kind, VOCABULARY[best][1], float(sigmoid(word_logits[best]))


def _summed(sightings: list[tuple[TagKind, str, float, float]], duration_s: float) -> list[VideoTag]:
    """The longest-lasting few of each kind, from sightings with their scores and seconds. Actors' times overlap."""
    found: dict[tuple[TagKind, str], VideoTag] = {}
    for kind, label, score, seconds in sightings:
        tag = found.setdefault((kind, label), VideoTag(kind=kind, label=label, score=0, duration_s=0))
        tag.score = max(tag.score, round(float(score), 3))
        tag.duration_s = round(min(tag.duration_s + seconds, duration_s), 2)
    longest_first = sorted(found.values(), key=lambda tag: (-tag.duration_s, -tag.score))
    return [tag for kind in _WORDS for tag in [each for each in longest_first if each.kind == kind][:MOST_OF_A_KIND]]
