"""A few plain words for a video, found by searching it for each of a fixed list."""

import asyncio
import hashlib
from collections.abc import Iterator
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
    "mountains, countryside, snow, sky, fire, night, computer screen, cartoon, title card",
    "people": "baby, child, crowd",
    "animal": "dog, cat, horse, cow, sheep, bird, fish, wild animal",
    "vehicle": "car, truck, bus, bicycle, motorcycle, train, boat, aircraft",
    "action": "walking, running, sitting, talking, eating, dancing, swimming, lying down, fighting, exercising",
}
VOCABULARY = [(kind, word) for kind, words in _WORDS.items() for word in words.split(", ")]
MOST_OF_A_KIND = 3
LEAST_CONFIDENCE = 0.2
"""One word describes a whole picture less well than a search's description does."""
SURE_ACTION = 0.6
"""X-CLIP's probability for one of its own actions."""
LEAST_SHARE = 0.15
"""A setting must last this share of the time of the main one."""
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
        lengths_s = step * (entries["end_s"] - entries["start_s"])
        found: dict[tuple[TagKind, str], tuple[float, float]] = {}
        for number, kind, label, score in self._sightings(encoders, entries):
            best, seconds = found.get((kind, label), (0, 0))
            found[kind, label] = max(best, score), seconds + float(lengths_s[number])
        tags = []
        for kind in _WORDS:
            alike = [
                (seconds, label, score) for (its_kind, label), (score, seconds) in found.items() if its_kind == kind
            ]
            alike.sort(reverse=True)
            for seconds, label, score in alike[:MOST_OF_A_KIND]:
                if kind != "setting" or seconds >= LEAST_SHARE * alike[0][0]:
                    duration_s = min(seconds, float(entries["end_s"].max()))  # actors overlap
                    tags.append(
                        VideoTag(kind=kind, label=label, score=round(score, 3), duration_s=round(duration_s, 1))
                    )
        return tags

    def _sightings(self, encoders: Encoders, entries: Entries) -> Iterator[tuple[int, TagKind, str, float]]:
        """For each entry, the best word of each kind that it shows."""
        pictures, motions = vectors_of(entries)
        columns = [
            pictures @ query.picture + motions @ query.motion + entries["rival"] * query.rival + query.bias
            for query in self._queries
        ]
        confidences = sigmoid(np.column_stack(columns))
        person = sigmoid(PERSON_SLOPE * (pictures @ encoders.lexicon.person - PERSON_EDGE))
        own_actions = softmax(100 * motions @ unit(encoders.vtn.texts).T)
        for number, entry in enumerate(entries):
            has_person, is_scene = person[number] > 0.5, not is_actor(entry)
            if has_person:
                yield number, "people", "person", float(person[number])
            if has_person and is_scene and entry["frames"] > 1 and own_actions[number].max() > SURE_ACTION:
                label = encoders.vtn.card.labels[int(own_actions[number].argmax())]
                yield number, "action", label, float(own_actions[number].max())
            scored = list(zip(confidences[number].tolist(), VOCABULARY, strict=True))
            for kind in _WORDS:
                confidence, word = max((each, word) for each, (its_kind, word) in scored if its_kind == kind)
                is_possible = has_person or kind not in ("people", "action")
                if is_scene if kind == "setting" else is_possible and confidence >= LEAST_CONFIDENCE:
                    yield number, kind, word, confidence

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
