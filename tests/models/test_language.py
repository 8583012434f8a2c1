import pytest

from actiond.core.errors import InvalidError
from actiond.models.cards import shipped_cards
from actiond.models.language import foreign_language

VTN = shipped_cards()["vtn"]


@pytest.mark.parametrize(
    ("label", "language"),
    [
        ("tocar la guitarra", "Spanish"),
        ("jouer de la guitare", "French"),
        ("Schwimmen", "German"),
        ("fahrrad_fahren", "German"),
        ("nuotare", "Italian"),
        ("jogar futebol", "Portuguese"),
    ],
)
def test_another_language_is_named(label, language):
    assert foreign_language(label) == language
    with pytest.raises(InvalidError, match=f"looks {language}"):
        VTN.check_labels(["surfing", label])


def test_english_with_rare_joined_or_borrowed_words_is_accepted():
    labels = ["jaywalking", "scanning barcodes", "PullUps", "tai chi", "flamenco", "doing petanque", "zone 3", "pour"]
    assert [label for label in labels if foreign_language(label)] == []
    VTN.check_labels([label for card in shipped_cards().values() for label in card.labels])
