"""Imported checkpoints against the mmaction2 package itself, on its own configs with random weights."""

import importlib
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from actiond.cli import app
from actiond.core.errors import InvalidError
from actiond.models.base import Recipe
from actiond.models.cards import shipped_cards
from actiond.models.onnx.sessions import open_session
from actiond.models.resnet.build import build
from tests.conftest import need_module

torch = need_module("torch")

from actiond.models.resnet.training.mmaction import import_checkpoint, read_checkpoint  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Fail to import")

UNLOADABLE = "mmaction.models.localizers", "mmaction.models.multimodal"
"""Parts of mmaction2 1.2 that I3D does not use: one is missing from the wheel, the other needs old libraries."""


def published_config(variant):
    configs = Path(need_module("mmaction").__file__).parent / ".mim/configs/recognition/i3d"
    config = need_module("mmengine").Config.fromfile(next(configs.glob(f"i3d_imagenet-pretrained-r50-{variant}_*.py")))
    config.model.backbone.pretrained = None
    return config


def random_recogniser(config):
    for name in UNLOADABLE:
        sys.modules.setdefault(name, types.ModuleType(name))
    importlib.import_module("mmaction.models")
    mmengine = need_module("mmengine")
    mmengine.init_default_scope("mmaction")
    torch.manual_seed(0)
    model = mmengine.MODELS.build(config.model).eval().requires_grad_(False)
    for name, module in model.named_modules():
        if isinstance(module, torch.nn.BatchNorm3d):
            gains = (0.1, 0.3) if name.endswith(("conv3.bn", "conv_out.bn")) else (0.8, 1.2)
            module.weight.uniform_(*gains)
            module.running_var.uniform_(0.8, 1.2)
            module.running_mean.normal_(0, 0.1)
            module.bias.normal_(0, 0.1)
        elif isinstance(module, torch.nn.Conv3d) and module.bias is not None:
            module.bias.normal_(0, 0.1)
            module.weight.normal_(0, module.in_channels**-0.5)
    return model


@pytest.mark.parametrize("pairwise", ["dot-product", "embedded-gaussian", "gaussian"])
def test_imported_checkpoint_matches_mmaction2(pairwise, tmp_path):
    config = published_config(f"nl-{pairwise}")
    model, path = random_recogniser(config), tmp_path / "epoch_100.pth"
    log = need_module("mmengine.logging").HistoryBuffer([0.7], [1])
    torch.save(
        {"state_dict": model.state_dict(), "meta": {"cfg": config.pretty_text}, "message_hub": {"loss": log}}, path
    )
    imported = import_checkpoint(path, "imported", pairwise=None, labels=None)
    assert set(imported.card.labels) == set(shipped_cards()["vtn"].labels)
    assert len(imported.card.network["blocks_after"]) == 5
    path.write_bytes(imported.weights)
    build(Recipe(imported.card, {}, path), tmp_path)

    clip = torch.randint(256, (1, 32, 64, 64, 3), dtype=torch.uint8)
    inputs = model.data_preprocessor({"inputs": [clip.movedim(-1, 1)], "data_samples": []})["inputs"][0]
    expected = model.cls_head(model.backbone(inputs)).numpy()
    logits = open_session(tmp_path / "window.onnx").run(None, {"maps": clip.numpy()})[0]
    assert expected.std() > 0.1
    assert np.abs(logits - expected).max() < 1e-3


def test_the_command_serves_a_checkpoint_under_its_own_labels(tmp_path, data):
    tensors = random_recogniser(published_config("nl-dot-product")).state_dict()
    torch.save(
        {name: value[:2] if name.startswith("cls_head") else value for name, value in tensors.items()},
        tmp_path / "best.pth",
    )
    (tmp_path / "labels.txt").write_text("wave\nclap\n")
    (tmp_path / "clips.csv").write_text(f"{data / 'jhmdb/wave/wave_001.mp4'},wave\n")
    runner = CliRunner(env={"ACTIOND_DATA_DIR": str(tmp_path / "data"), "ACTIOND_CACHE_DIR": str(tmp_path / "cache")})
    command = ["models", "import", str(tmp_path / "best.pth"), "--name", "mine"]
    assert "--pairwise" in runner.invoke(app, command).output
    command += ["--pairwise", "dot-product"]
    assert "has 2 outputs" in runner.invoke(app, command).output
    assert "mine is ready" in runner.invoke(app, [*command, "--labels", str(tmp_path / "labels.txt")]).output
    evaluation = runner.invoke(app, ["eval", "mine", str(tmp_path / "clips.csv"), "--picture", str(tmp_path / "c.svg")])
    assert "top-5 100.0%" in evaluation.output


def test_the_heavy_i3d_is_refused_with_or_without_its_config(tmp_path):
    config, path = published_config("heavy"), tmp_path / "best.pth"
    tensors = random_recogniser(config).state_dict()
    for meta, reason in [({"cfg": config.pretty_text}, "conv1_stride_t=1"), ({}, "strides are unknown")]:
        torch.save({"state_dict": tensors, "meta": meta}, path)
        with pytest.raises(InvalidError, match=reason):
            import_checkpoint(path, "imported", pairwise=None, labels=None)


@pytest.mark.parametrize(
    ("setting", "value"),
    [("backbone.style", "caffe"), ("backbone.non_local_cfg.use_scale", True), ("data_preprocessor.std", [1, 1, 1])],
)
def test_settings_that_shapes_do_not_show_are_refused(setting, value, tmp_path):
    config = published_config("nl-embedded-gaussian")
    config.merge_from_dict({f"model.{setting}": value})
    torch.save({"state_dict": {}, "meta": {"cfg": config.pretty_text}}, tmp_path / "best.pth")
    with pytest.raises(InvalidError, match=setting):
        import_checkpoint(tmp_path / "best.pth", "imported", pairwise=None, labels=None)


def test_a_deeper_resnet_is_refused(tmp_path):
    tensors = random_recogniser(published_config("nl-gaussian")).state_dict()
    tensors["backbone.layer3.6.conv1.conv.weight"] = tensors["backbone.layer3.4.conv1.conv.weight"]
    torch.save(tensors, tmp_path / "best.pth")
    with pytest.raises(InvalidError, match=r"layer3\.6"):
        import_checkpoint(tmp_path / "best.pth", "imported", pairwise=None, labels=None)


def test_pickled_code_is_not_run(tmp_path):
    marker = tmp_path / "ran"

    def checkpoint_calling(function, *arguments):
        call = type("Call", (), {"__reduce__": lambda _: (function, arguments)})()
        torch.save({"state_dict": {"weight": torch.ones(2)}, "meta": call}, tmp_path / "code.pth")
        return tmp_path / "code.pth"

    assert read_checkpoint(checkpoint_calling(open, str(marker), "w")).tensors["weight"].tolist() == [1, 1]
    with pytest.raises(InvalidError, match="never run"):
        read_checkpoint(checkpoint_calling(Path.touch, marker))
    assert not marker.exists()


def test_other_files_are_refused_with_the_reason(tmp_path):
    (tmp_path / "page.pth").write_text("<html>Not found</html>")
    torch.save({"conv1.weight": torch.ones(2)}, tmp_path / "other.pth")
    for name, reason in {"page.pth": "plain weights", "other.pth": "not an MMAction2", "gone.pth": "no file"}.items():
        with pytest.raises(InvalidError, match=reason):
            import_checkpoint(tmp_path / name, "imported", pairwise=None, labels=None)
