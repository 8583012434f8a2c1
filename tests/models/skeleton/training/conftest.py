import numpy as np
import pytest

from harness.figures import figure, jumping_jacks


@pytest.fixture
def skeleton_file(tmp_path):
    """Writes 24 sequences each of jumping jacks and of sliding sideways, with any arrays replaced or left out."""

    def write(**changes):
        random = np.random.default_rng(0)
        sequences = [jumping_jacks(frames=12, phase=phase) for phase in range(24)]
        sequences += [[figure(x) for x in np.linspace(*random.permutation([0.1, 0.9]), 9)] for _ in range(24)]
        arrays = {
            "joints": np.concatenate(sequences),
            "lengths": [len(sequence) for sequence in sequences],
            "label": ["jacks"] * 24 + ["slide"] * 24,
            "split": ["train", "train", "train", "test"] * 12,
        }
        np.savez(tmp_path / "set.npz", **{name: a for name, a in (arrays | changes).items() if a is not None})
        return tmp_path / "set.npz"

    return write
