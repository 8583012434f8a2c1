import numpy as np
import pytest

from actiond.core.errors import ActiondError, InvalidError
from actiond.models.onnx.graph import Graph
from tests.conftest import need_module

torch = need_module("torch")

from actiond.models.training.export import check_export, half_weights  # noqa: E402
from actiond.models.training.trainer import Schedule, Trainer, TrainingSet, classification_loss  # noqa: E402

SCHEDULE = Schedule(epochs=4, batch_size=8, learning_rate=0.05)


def blobs(teacher=None):
    labels = torch.arange(60) % 3
    points = 3 * torch.eye(3)[labels] + torch.randn(60, 3, generator=torch.Generator().manual_seed(0)) / 2

    def inputs(batch, random):
        jitter = 0 if random is None else torch.tensor(random.normal(0, 0.1, (len(batch), 3)), dtype=torch.float32)
        return (points[batch] + jitter,)

    return TrainingSet(labels, inputs, teacher)


def network():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(3, 16), torch.nn.Dropout(0.2), torch.nn.Linear(16, 3))


def weights_after(schedule, **options):
    trained = network()
    Trainer(trained, schedule).fit(blobs(), **options)
    return torch.nn.utils.parameters_to_vector(trained.parameters())


def test_learns_and_reports_every_epoch():
    epochs = []
    examples = blobs()
    Trainer(network(), SCHEDULE).fit(examples.subset(range(45)), examples.subset(range(45, 60)), on_epoch=epochs.append)
    assert [epoch.number for epoch in epochs] == [1, 2, 3, 4]
    assert epochs[-1].loss < epochs[0].loss
    assert "validation top-1 100.0%" in str(epochs[-1])


def test_the_seed_decides_the_weights():
    assert weights_after(SCHEDULE).equal(weights_after(SCHEDULE))
    assert not weights_after(SCHEDULE).equal(weights_after(Schedule(**{**vars(SCHEDULE), "seed": 1})))


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path):
    def interrupt(epoch):
        if epoch.number == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        weights_after(SCHEDULE, checkpoint=tmp_path / "run.pt", on_epoch=interrupt)
    epochs = []
    resumed = weights_after(SCHEDULE, checkpoint=tmp_path / "run.pt", resume=True, on_epoch=epochs.append)
    assert [epoch.number for epoch in epochs] == [3, 4]
    assert resumed.equal(weights_after(SCHEDULE))


def test_resuming_with_other_settings_is_refused(tmp_path):
    weights_after(SCHEDULE, checkpoint=tmp_path / "run.pt")
    with pytest.raises(InvalidError, match="learning_rate"):
        weights_after(Schedule(epochs=4, batch_size=8), checkpoint=tmp_path / "run.pt", resume=True)


def test_a_student_follows_its_teacher():
    shifted = (blobs().labels + 1) % 3
    trainer = Trainer(network(), Schedule(**{**vars(SCHEDULE), "distillation": 1}))
    trainer.fit(blobs(teacher=0.05 + 0.85 * torch.eye(3)[shifted]))
    assert trainer.predict(blobs()).argmax(-1).equal(shifted)


def test_logits_per_step_have_a_loss_at_every_step():
    torch.manual_seed(0)
    logits, labels, teacher = torch.randn(4, 5, 3), torch.tensor([0, 1, 2, 0]), torch.rand(4, 3).softmax(-1)
    each = [classification_loss(step, labels, teacher, SCHEDULE) for step in logits.unbind(1)]
    torch.testing.assert_close(classification_loss(logits, labels, teacher, SCHEDULE), torch.stack(each).mean())


def test_saving_in_half_precision_rounds_the_network_too():
    rounded = network()
    saved = half_weights(rounded, leave_out=frozenset({"0.bias"}))
    assert "0.bias" not in saved
    assert saved["0.weight"].dtype == np.float16
    assert np.array_equal(saved["0.weight"], rounded[0].weight.detach().numpy())


def test_an_export_that_differs_is_refused(tmp_path):
    graph, x = Graph(), np.ones((1, 3), np.float32)
    graph.output("y", graph.op("Mul", graph.input("x", np.float32, 1, 3), 2.0))
    graph.save(tmp_path / "double.onnx")
    assert check_export(tmp_path / "double.onnx", {"x": x}, torch.full((1, 3), 2.0)) == 0
    with pytest.raises(ActiondError, match="differs"):
        check_export(tmp_path / "double.onnx", {"x": x}, torch.full((1, 3), 2.01))
