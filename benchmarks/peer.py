"""X-CLIP behind FastAPI, as a competent user would serve it: the peer that actiond is timed against.

Labels are encoded once, decoding stops at the last sampled frame, and only the eight sampled frames are converted,
straight to the model's scale.
"""

import argparse
import io
import queue
import threading
from pathlib import Path

import av
import numpy as np
import openvino
import torch
import uvicorn
from fastapi import FastAPI, UploadFile
from torch.nn.functional import normalize
from transformers import AutoTokenizer, XCLIPModel

from actiond.models.cards import shipped_cards
from actiond.models.vtn.graphs import DEVIATION, MEAN

CARD = shipped_cards()["vtn"]
FRAMES = 8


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


def with_transformers():
    classifier, lock = Classifier(), threading.Lock()

    def run(pixels):
        with lock, torch.inference_mode():
            return classifier(torch.from_numpy(pixels)).numpy()

    return run


def with_openvino(hint, cache):
    if not cache.exists():
        example = torch.zeros(FRAMES, 3, 224, 224)
        converted = openvino.convert_model(Classifier(), example_input=example, input=[list(example.shape)])
        openvino.save_model(converted, cache, compress_to_fp16=False)
    compiled = openvino.Core().compile_model(cache, "CPU", {"PERFORMANCE_HINT": hint})
    idle = queue.Queue()
    for _ in range(compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")):
        idle.put(compiled.create_infer_request())

    def run(pixels):
        request = idle.get()
        try:
            return request.infer([pixels])[0]
        finally:
            idle.put(request)

    return run


def crop(frame, reformatter):
    scale = 256 / min(frame.width, frame.height)
    width, height = round(frame.width * scale), round(frame.height * scale)
    picture = reformatter.reformat(frame, width=width, height=height, format="rgb24", threads=1).to_ndarray()
    top, left = (height - 224) // 2, (width - 224) // 2
    return picture[top : top + 224, left : left + 224]


def normalise(pictures):
    return np.ascontiguousarray(((np.stack(pictures) - MEAN) / DEVIATION).transpose(0, 3, 1, 2))


def sample(data, decoder_threads):
    """Eight evenly spaced frames, seeking whenever a keyframe lies between one and the next."""
    with av.open(io.BytesIO(data)) as container:
        stream = container.streams.video[0]
        stream.thread_type, stream.thread_count = "AUTO", decoder_threads
        packets = [(packet.pts, packet.is_keyframe) for packet in container.demux(stream) if packet.size]
        shown, keys = sorted(pts for pts, _ in packets if pts >= 0), [pts for pts, key in packets if key]
        pictures, position, reformatter = [], None, av.video.reformatter.VideoReformatter()
        for slot in range(FRAMES):
            target = shown[int((slot + 0.5) * len(shown) / FRAMES)]
            if position is None or any(position < key <= target for key in keys):
                container.seek(target, stream=stream)
                frames = container.decode(stream)
            frame = next((frame for frame in frames if frame.pts >= target), None)
            pictures.append(crop(frame, reformatter) if frame else pictures[-1])
            position = target
        return pictures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtime", choices=["transformers", "openvino-latency", "openvino-throughput"])
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--cache", type=Path, required=True, help="where the converted OpenVINO model is kept")
    arguments = parser.parse_args()
    _, _, hint = arguments.runtime.upper().partition("-")
    run = with_openvino(hint, arguments.cache) if hint else with_transformers()
    app = FastAPI()
    app.get("/readyz")(lambda: {})

    @app.post("/classify")
    def classify(file: UploadFile):
        logits = run(normalise(sample(file.file.read(), 1 if hint == "THROUGHPUT" else 0)))
        return {"predictions": [{"label": CARD.labels[i]} for i in np.argsort(-logits)[:5]]}

    uvicorn.run(app, port=arguments.port, log_level="warning")


if __name__ == "__main__":
    main()
