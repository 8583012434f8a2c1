"""The peer that indexing is timed against: SigLIP 2 under OpenVINO, on a frame a second. Run this to convert ahead."""

import av
import numpy as np

from actiond.models.cards import shipped_encoders
from benchmarks.peer import import_intel
from harness.data import WORK

CONVERTED = WORK / "peer-siglip.xml"
SIDE = 224


def convert():
    import torch
    from transformers import SiglipVisionModel

    class Tower(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = SiglipVisionModel.from_pretrained(shipped_encoders()["siglip"].source.repo).eval()

        def forward(self, pixels):
            return self.model(pixel_values=pixels).pooler_output

    openvino, example = import_intel("openvino"), torch.zeros(1, 3, SIDE, SIDE)
    converted = openvino.convert_model(Tower(), example_input=example, input=[list(example.shape)])
    openvino.save_model(converted, CONVERTED, compress_to_fp16=False)


def frame_a_second(path):
    """Each second's time and picture. Only those frames are converted, straight to the model's size."""
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.thread_type = "AUTO"
        due_s, first_s = 0.5, None
        for frame in container.decode(stream):
            if frame.time is None:
                continue
            first_s = frame.time if first_s is None else first_s
            if frame.time - first_s >= due_s:
                yield due_s, frame.to_ndarray(width=SIDE, height=SIDE, format="rgb24")
                due_s += 1


class Peer:
    """At OpenVINO's default precision, which is bf16 on a processor that has it, and tuned for throughput."""

    def __init__(self):
        if not CONVERTED.exists():
            convert()
        openvino = import_intel("openvino")
        compiled = openvino.Core().compile_model(CONVERTED, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
        self._queue = openvino.AsyncInferQueue(compiled)

    def encode(self, pictures):
        """Their vectors. Pictures may be decoded while earlier ones are encoded."""
        vectors = {}

        def keep(request, number):
            vectors[number] = request.get_output_tensor().data[0].copy()

        self._queue.set_callback(keep)
        for number, picture in enumerate(pictures):
            pixels = (picture.astype(np.float32) / 127.5 - 1).transpose(2, 0, 1)[None].copy()
            self._queue.start_async([pixels], number)
        self._queue.wait_all()
        return np.stack([vectors[number] for number in range(len(vectors))])


if __name__ == "__main__":
    convert()
