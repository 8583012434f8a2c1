"""The peer's model: X-CLIP in PyTorch, converted for OpenVINO, and quantised by NNCF. Run this to convert ahead."""

import torch
from torch.nn.functional import normalize
from transformers import AutoTokenizer, XCLIPModel

from benchmarks.peer import CARD, CONVERTED, FRAMES, import_intel, normalise, sample
from harness.data import tuning_clips

CALIBRATION_CLIPS = 32


class Classifier(torch.nn.Module):
    """`XCLIPModel.forward` with the text tower's output held as a constant."""

    def __init__(self):
        super().__init__()
        self.model = XCLIPModel.from_pretrained(CARD.source.repo).eval()
        tokens = AutoTokenizer.from_pretrained(CARD.source.repo)(list(CARD.labels), padding=True, return_tensors="pt")
        with torch.no_grad():
            self.register_buffer("texts", self.model.text_projection(self.model.text_model(**tokens).pooler_output))

    def forward(self, pixels):
        model = self.model
        hidden, pooled = model.vision_model(pixel_values=pixels, return_dict=False)[:2]
        video = model.mit(model.visual_projection(pooled)[None], return_dict=False)[1]
        patches = model.prompts_visual_layernorm(hidden[:, 1:]) @ model.prompts_visual_projection
        texts = self.texts[None] + model.prompts_generator(self.texts[None], patches.mean(0, keepdim=True))
        return model.logit_scale.exp() * normalize(texts[0], dim=-1) @ normalize(video, dim=-1)[0]


def convert():
    """Write whichever of the converted models is not there yet."""
    openvino = import_intel("openvino")
    if not CONVERTED["default"].exists():
        example = torch.zeros(FRAMES, 3, 224, 224)
        converted = openvino.convert_model(Classifier(), example_input=example, input=[list(example.shape)])
        openvino.save_model(converted, CONVERTED["default"], compress_to_fp16=False)
    if not CONVERTED["int8"].exists():
        nncf = import_intel("nncf")
        everything = tuning_clips()
        some = everything[:: len(everything) // CALIBRATION_CLIPS][:CALIBRATION_CLIPS]
        inputs = [normalise(sample(clip.path.read_bytes(), 1)) for clip in some]
        quantised = nncf.quantize(
            openvino.Core().read_model(CONVERTED["default"]),
            nncf.Dataset(inputs),
            model_type=nncf.ModelType.TRANSFORMER,
            subset_size=CALIBRATION_CLIPS,
        )
        openvino.save_model(quantised, CONVERTED["int8"], compress_to_fp16=False)


if __name__ == "__main__":
    convert()
