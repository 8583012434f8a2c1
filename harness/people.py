"""The skeleton model on clips, alone and in company."""

from contextlib import closing

import numpy as np

from actiond.core.settings import Settings
from actiond.models.base import Encoded
from actiond.models.cards import SHIPPED, shipped_cards
from actiond.models.install import install
from actiond.models.skeleton import model as skeleton
from actiond.video.file import VideoFile
from actiond.video.frames import Frame


def load_model():
    card = shipped_cards()["skeleton-gcn"]
    return skeleton.load(card, install(card, SHIPPED / card.weights, Settings()))


def read_frames(model, path, **excerpt):
    with closing(VideoFile(path, model.card.sampling.view(), **excerpt)) as video:
        return video.refine(model.card.sampling.frames, False)


def encode(encoder, frames):
    return [Encoded(frame.time_s, features) for frame, features in zip(frames, encoder(frames), strict=True)]


def side_by_side(*clips):
    return [Frame(row[0].time_s, np.hstack([frame.picture for frame in row])) for row in zip(*clips, strict=False)]
