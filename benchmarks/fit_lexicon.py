"""Read the phrases that named labels are placed among, and write `models/siglip/lexicon.safetensors`.

It is made from text alone: no video is involved.
"""

import re

import numpy as np
from safetensors.numpy import save
from tokenizers import Tokenizer

from actiond.core.arrays import unit
from actiond.core.settings import Settings
from actiond.models.install import folder_of
from actiond.models.named.lexicon import LEXICON, Lexicon
from actiond.models.named.reading import LabelReader
from harness.models import load_model
from harness.names import PHRASES, read_all
from harness.siglip import load_siglip

ACTION_WORDS = 700


def common_action_words(vtn):
    """X-CLIP's tokens are numbered by how common they are."""
    vocabulary = Tokenizer.from_file(str(folder_of(vtn.card, Settings()) / "tokenizer.json")).get_vocab()
    tokens = sorted(vocabulary, key=vocabulary.get)
    return [token.removesuffix("</w>") for token in tokens if re.fullmatch("[a-z]{3,}ing</w>", token)][:ACTION_WORDS]


def ridge(groups, penalty):
    """A linear function, its constant last, from groups of `(vectors, target, weight of each)`."""
    x = np.concatenate([np.column_stack([vectors, np.ones(len(vectors))]) for vectors, _, _ in groups])
    y = np.concatenate([np.full(len(vectors), target) for vectors, target, _ in groups])
    weights = np.concatenate([np.full(len(vectors), weight) for vectors, _, weight in groups])
    return np.linalg.solve((x.T * weights) @ x + penalty * np.eye(x.shape[1]), x.T @ (weights * y))


def read_phrases(vtn, siglip):
    people, nobody = PHRASES["ordinary"]["people"], PHRASES["ordinary"]["nobody"]
    examples = [text for texts in PHRASES["examples"].values() for text in texts]
    phrases = list(dict.fromkeys([*vtn.card.labels, *common_action_words(vtn), *examples, *people, *nobody]))
    return {
        "phrases": siglip.texts(phrases),
        "phrases_xclip": vtn.names.directions(phrases),
        "ordinary": siglip.texts(people + nobody),
        "ordinary_xclip": vtn.names.directions(people + nobody),
        "anyone": siglip.texts(PHRASES["ordinary"]["anyone"]),
        "person": unit(siglip.texts(people).mean(axis=0) - siglip.texts(nobody).mean(axis=0)),
    }


def fit_needs(lexicon, vtn, siglip):
    texts = {kind: english + PHRASES["examples_abroad"][kind] for kind, english in PHRASES["examples"].items()}
    examples = {kind: lexicon.meaning(siglip.texts(each)) for kind, each in texts.items()}
    actions = (lexicon.meaning(siglip.texts(vtn.card.labels)), 1, 0.15)

    def probe(needing):
        groups = [(vectors, 1, 1) if needing in kind else (vectors, -1, 1.5) for kind, vectors in examples.items()]
        return ridge([actions, *groups], 0.3)

    return {"probe_person": probe("person"), "probe_movement": probe("moving")}


def fit_descent(lexicon, vtn, siglip):
    reader = LabelReader(lexicon, vtn.names, siglip)

    def vectors(labels):
        return unit(np.stack([reading.joint for reading in read_all(reader, labels)]))

    level = [*vtn.card.labels[::4], *PHRASES["examples"]["thing_still"]]
    up, down = (vectors(PHRASES["directions"][way]) for way in ("up", "down"))
    return ridge([(up, -1, 1), (down, 1, 1), (vectors(level), 0, 0.1)], 0.1)


def main():
    vtn, siglip = load_model("vtn"), load_siglip()
    tensors = read_phrases(vtn, siglip)
    tensors |= fit_needs(Lexicon(tensors), vtn, siglip)
    tensors["probe_descent"] = np.zeros(Lexicon(tensors).known.shape[1] + 1)
    tensors["probe_descent"] = fit_descent(Lexicon(tensors), vtn, siglip)
    LEXICON.write_bytes(save({name: tensor.astype(np.float16) for name, tensor in tensors.items()}))


if __name__ == "__main__":
    main()
