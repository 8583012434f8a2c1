"""X-CLIP behind FastAPI, as a competent user would serve it: the peer that actiond is timed against.

Labels are encoded once, decoding stops at the last sampled frame, and only the eight sampled frames are converted,
straight to the model's scale.
"""

import argparse
import importlib
import io
import os
import queue
import threading

import av
import numpy as np
import uvicorn
from fastapi import FastAPI, UploadFile

from actiond.models.cards import shipped_cards
from actiond.models.vtn.graphs import DEVIATION, MEAN
from harness.data import WORK

CARD = shipped_cards()["vtn"]
FRAMES = 8
CONVERTED = {"default": WORK / "peer.xml", "int8": WORK / "peer-int8.xml"}
"""By precision. The default is bf16 on a processor that has it, and fp32 on others."""


def import_intel(name):
    """Import OpenVINO or NNCF with its telemetry off."""
    os.environ.update(CI="true", NNCF_CI="1")
    return importlib.import_module(name)


def with_transformers():
    import torch  # here, so that it does not count against the OpenVINO peers' memory

    from benchmarks.peer_model import Classifier

    classifier, lock = Classifier(), threading.Lock()

    def run(pixels):
        with lock, torch.inference_mode():
            return classifier(torch.from_numpy(pixels)).numpy()

    return run


def with_openvino(precision, hint):
    core = import_intel("openvino").Core()
    compiled = core.compile_model(CONVERTED[precision], "CPU", {"PERFORMANCE_HINT": hint.upper()})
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
    parser.add_argument("runtime", choices=["transformers", "openvino", "openvino-int8"])
    parser.add_argument("--hint", choices=["latency", "throughput"], default="latency")
    parser.add_argument("--port", type=int, required=True)
    arguments = parser.parse_args()
    if arguments.runtime == "transformers":
        run = with_transformers()
    else:
        run = with_openvino("int8" if arguments.runtime == "openvino-int8" else "default", arguments.hint)
    decoder_threads = 1 if arguments.hint == "throughput" else 0
    app = FastAPI()
    app.get("/readyz")(lambda: {})

    @app.post("/classify")
    def classify(file: UploadFile):
        logits = run(normalise(sample(file.file.read(), decoder_threads)))
        return {"predictions": [{"label": CARD.labels[i]} for i in np.argsort(-logits)[:5]]}

    uvicorn.run(app, port=arguments.port, log_level="warning")


if __name__ == "__main__":
    main()
