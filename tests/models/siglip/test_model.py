import numpy as np
import onnx
import pytest
from huggingface_hub import snapshot_download

from actiond.core.arrays import unit
from actiond.core.settings import Settings
from actiond.models.cards import shipped_encoders
from actiond.models.install import folder_of
from actiond.models.onnx.graph import LARGEST_PAIR
from harness.drawing import picture
from harness.siglip import load_siglip
from tests.conftest import need_module

CARD = shipped_encoders()["siglip"]
TEXTS = ["a red ball", "saltar a la cuerda", "跳伞"]


@pytest.fixture(scope="module")
def siglip():
    return load_siglip()


def test_vectors_match_transformers(siglip):
    torch, transformers = need_module("torch"), need_module("transformers")
    files = ["config.json", "model.safetensors", "tokenizer*"]
    folder = snapshot_download(CARD.source.repo, revision=CARD.source.revision, allow_patterns=files)
    published = transformers.AutoModel.from_pretrained(folder)
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(TEXTS, padding="max_length", max_length=64).input_ids
    with torch.no_grad():
        theirs = published.text_model(torch.tensor(tokens)).pooler_output.numpy()
        assert (siglip.texts(TEXTS) * unit(theirs)).sum(axis=1).min() > 0.99
        for side in (224, 160):
            ball = picture(1, size=(side, side))
            pixels = torch.tensor(ball).permute(2, 0, 1)[None] / 127.5 - 1
            theirs = published.vision_model(pixels, interpolate_pos_encoding=True).pooler_output.numpy()
            assert siglip.pictures([ball], side)[0] @ unit(theirs[0]) > 0.99


def test_pictures_of_any_size_match_their_description_and_ignore_their_batch(siglip):
    red, blue = picture(1, size=(320, 240)), picture(1, size=(90, 70), colour=(40, 60, 230))
    vectors = siglip.pictures([red, blue, np.zeros((1, 1, 3), np.uint8)])
    for texts in (["a red circle", "a blue circle"], ["un círculo rojo", "un círculo azul"], ["红色的圆", "蓝色的圆"]):
        assert (vectors[:2] @ siglip.texts(texts).T).argmax(axis=1).tolist() == [0, 1]
    assert np.array_equal(siglip.pictures([blue])[0], vectors[1])


def test_any_text_gives_a_unit_vector(siglip):
    vectors = siglip.texts(["", "<eos>", "🔥" * 200, "broken \ud800", "A Ball", "a ball"])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-4)
    assert np.array_equal(vectors[-1], vectors[-2])


@pytest.mark.parametrize("graph", ["pictures.onnx", "text.onnx"])
def test_no_sum_can_saturate_without_vnni(siglip, graph):
    tensors = onnx.load(folder_of(CARD, Settings()) / graph).graph.initializer
    weights = [onnx.numpy_helper.to_array(each) for each in tensors if each.data_type == onnx.TensorProto.INT8]
    assert len(weights) >= 46
    assert max(np.abs(each[::2].astype(np.int16) + each[1::2]).max() for each in weights) <= LARGEST_PAIR
