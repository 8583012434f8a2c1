"""Make `models/watch.safetensors`: directions from descriptions, and the fight heads from training clips.

python -m benchmarks.fit_watch
"""

import pickle
from contextlib import closing
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from actiond.core.arrays import sigmoid, unit
from actiond.core.regions import longer_side
from actiond.models.cards import SHIPPED, shipped_cards
from actiond.models.watch.fights import MOST_LOOKS, mean_logit
from actiond.models.watch.heads import SIDE, Heads
from actiond.models.watch.movement import Movement
from actiond.models.watch.struggles import close_look, struggle_measures
from actiond.video.file import VideoFile
from harness.data import WORK, calm_files, clips
from harness.models import load_model
from harness.siglip import load_siglip

DESCRIPTIONS = {
    "people": """a person; a man; a woman; a child; a person walking; a person standing; a person sitting;
        a person lying on the floor; a group of people; a crowd of people seen from above; a person seen from above;
        a pedestrian in the distance; a person riding a bicycle; a person's legs; the back of a person;
        a person in a bedroom; people on the stairs; a person in a dark room; people fighting""",
    "things": """a car; cars on a road; a truck; a bus; a motorway at night; an empty road; a car park; a dog; a cat;
        a horse; animals in a field; a bird; an insect; trees and leaves; grass; a fire; a light; a shadow;
        an empty room; an empty corridor; an empty floor; a wall; a door; a window; curtains; furniture; an empty bed;
        a table; empty stairs; a building; a pavement; text and numbers; a blurry picture; balloons; water; a bottle;
        a rug""",
    "lying": """a person lying on the floor; a person who has fallen on the ground;
        a person lying face down on the floor; a person lying on their back on the floor;
        the legs of a person lying on the floor; a person lying on a rug; a person lying on the pavement""",
    "upright": """a person standing; a person walking; a person sitting on a chair; a person bending over;
        a person squatting; a person sitting on the floor; a group of people; a person seen from above;
        the legs of a person walking; the feet of a person standing; a person walking, seen from above""",
    "in_bed": "a person lying on a bed; a person lying on a sofa",
    "fighting": """people fighting; a street fight; two men fighting; a brawl; a person punching someone;
        a person kicking someone; a person being attacked; people wrestling on the ground""",
    "peaceful": """people walking; people standing and talking; a crowd of people; people sitting;
        a person walking alone; people shopping; people waiting in a queue; people dancing; a person exercising;
        people playing sport; people hugging; people working; an empty room; cars on a road""",
}
VECTOR_WEIGHT, PENALTY = 3, 30
MISSED_SHARE = 0.03
"""Of the looks at fights, this many may fail to earn a close look."""
FALSE_SHARE = 0.06
"""Of the calm training clips from the fights' own cameras, each held out in turn, this many may pass for fights."""


def struggles(path, every):
    """The largest actor's last second of crops, at every `every`th frame in which one moves enough."""
    sampling, movements = shipped_cards()["watch"].sampling, {}
    with closing(VideoFile(path, sampling.view())) as video:
        video.plan([video.span()], round(video.span()[1] * sampling.live.fps), False, 1)
        for number, (frame,) in enumerate(iter(lambda: video.take(1), [])):
            moving = [actor for actor in frame.actors if actor.moving and actor.moving.moved]
            for actor in moving:
                movements.setdefault(actor.id, Movement()).add(actor.box, actor.moving)
            largest_first = sorted(moving, key=lambda actor: -longer_side(actor.box))
            runs = (movements[actor.id].struggle(frame.time_s) for actor in largest_first)
            if number % every == 0 and (crops := next(filter(None, runs), None)):
                yield crops


def examples(siglip, vtn):
    """Rows of file, kind, group, measures, the glance's vector, and the close look's two."""
    cctv = [(c.path, c.label, c.path.stem if c.group == "unknown" else c.group, 3, 4) for c in clips("cctv", "train")]
    people = [path for path in calm_files(for_fitting=True) if path.parent.name == "people"]
    others = [(path, "other", path.stem[:8], 6, 20) for path in people]
    others += [(c.path, "other", c.group, 6, 2) for c in clips("falls")]
    others += [(c.path, "other", c.group, 6, 1) for c in (clips("jhmdb", "train") + clips("ucf18", "train"))[::9]]
    for path, kind, group, every, most in cctv + others:
        for crops in list(struggles(path, every))[:most]:
            glance = siglip.pictures([crops[-1].picture], SIDE)[0]
            yield path.name, kind, group, struggle_measures(crops), glance, *close_look(crops, siglip, vtn)


def logistic(features, truths, scales):
    """Ridge-penalised, with both classes weighted alike. The last feature is the constant."""
    centre = np.append(features[:, :-1].mean(axis=0), 0)
    rows = (features - centre) * scales
    balance = np.where(truths, 0.5 / truths.mean(), 0.5 / (1 - truths.mean()))
    penalties = np.append(np.full(len(scales) - 1, PENALTY), 0)

    def loss(weights):
        logits = rows @ weights
        value = balance @ (np.logaddexp(0, logits) - truths * logits) + penalties @ weights**2 / 2
        return value, rows.T @ (balance * (sigmoid(logits) - truths)) + penalties * weights

    weights = minimize(loss, np.zeros(len(scales)), jac=True, method="L-BFGS-B").x * scales
    weights[-1] -= centre @ weights
    return weights


def fit(features, truths):
    measured = features.shape[1] - 769
    scales = np.concatenate([1 / features[:, :measured].std(axis=0), np.full(768, VECTOR_WEIGHT), [1]])
    return logistic(features, truths, scales)


def clip_logit(logits):
    """The highest that a watcher's running mean reaches."""
    runs = [logits[max(end - MOST_LOOKS, 0) : end] for end in range(1, len(logits) + 1)]
    return max(map(mean_logit, runs))


def held_out(features, truths, groups):
    """Each row's logit, from weights that never saw its group."""
    folds, logits = np.unique(groups, return_inverse=True)[1] % 10, np.zeros(len(truths))
    for fold in range(10):
        logits[folds == fold] = features[folds == fold] @ fit(features[folds != fold], truths[folds != fold])
    return logits


def directions(siglip, vtn):
    texts = {name: [" ".join(text.split()) for text in listed.split(";")] for name, listed in DESCRIPTIONS.items()}
    found = {name: siglip.texts([f"{text}." for text in each]) for name, each in texts.items()}
    return found | {f"{name}_clips": unit(vtn.name_directions(texts[name])) for name in ("fighting", "peaceful")}


def main():
    siglip, vtn = load_siglip(), load_model("vtn")
    heads = Heads(**directions(siglip, vtn), glance_weights=0, close_weights=0)
    kept = WORK / "struggles.pickle"
    if not kept.exists():
        kept.write_bytes(pickle.dumps(list(examples(siglip, vtn))))
    columns = map(np.array, zip(*pickle.loads(kept.read_bytes()), strict=True))
    files, kinds, groups, measures, glances, vectors, videos = columns
    truths = kinds == "fight"

    at_a_glance = np.array(list(map(heads.glance_features, measures, glances)))
    glance_logits = held_out(at_a_glance, truths, groups)
    glance_weights = fit(at_a_glance, truths)
    glance_threshold = np.quantile(glance_logits[truths], MISSED_SHARE)
    glance_weights[-1] -= glance_threshold
    print(f"{(glance_logits[~truths] > glance_threshold).mean():.0%} of other struggles earn a close look")

    up_close = np.array(list(map(heads.close_features, measures, vectors, videos)))
    logits, by_clip = held_out(up_close, truths, groups), {}
    for kind in ("fight", "calm"):
        names = [clip.path.name for clip in clips("cctv", "train") if clip.label == kind and clip.group != "unknown"]
        by_clip[kind] = np.array([clip_logit(logits[files == name]) if name in files else -9 for name in names])
    threshold = np.quantile(by_clip["calm"], 1 - FALSE_SHARE)
    close_weights = fit(up_close, truths)
    close_weights[-1] -= threshold
    print(f"Held out: {(by_clip['fight'] > threshold).mean():.0%} of fights at a logit of {threshold:.2f};", end=" ")
    print(f"{(logits[kinds == 'other'] > threshold).sum()} of {(kinds == 'other').sum()} other looks pass")

    heads = replace(heads, glance_weights=glance_weights, close_weights=close_weights)
    (SHIPPED / "watch.safetensors").write_bytes(heads.to_bytes())


if __name__ == "__main__":
    main()
