"""Whether X-CLIP's English text encoder could read a label at all."""


def is_readable(label: str) -> bool:
    """Whether `label` has letters, and all are plain Latin."""
    letters = [character for character in label if character.isalpha()]
    return bool(letters) and all(character.isascii() for character in letters)
