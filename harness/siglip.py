"""SigLIP in this process."""

from actiond.core.settings import Settings
from actiond.models.cards import SHIPPED, shipped_encoders
from actiond.models.install import install
from actiond.models.siglip import model


def load_siglip():
    """The encoder, downloaded and built first if need be."""
    card = shipped_encoders()["siglip"]
    return model.load(card, install(card, SHIPPED / card.weights, Settings()))
