import json

import numpy as np

from hag_model.media.image import resize
from hag_model.models.model_file import read_model


def test_onnxruntime_gives_the_grounders_heatmaps_from_the_cameras_image(hag, scene, exact, tmp_path):
    import onnxruntime  # after hag_model, which turns its telemetry off

    assert hag("export", "--size", "1280x720", "--out", tmp_path / "m.onnx")[0] == 0
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx", providers=["CPUExecutionProvider"])
    rgb, model = resize(scene.rgb, 1280, 720), read_model()
    expected = exact(model).heatmaps(rgb)
    actions = json.loads(session.get_modelmeta().custom_metadata_map["actions"])
    (heatmaps,) = session.run(["heatmaps"], {"rgb": rgb[None]})
    assert expected["grasp"].max() > 0.8
    error = np.abs(heatmaps[0] - [expected[action] for action in actions])  # OpenCV resizes in fixed point
    assert error.mean() < 1e-3 and np.quantile(error, 0.999) < 0.1
    assert error[actions.index("pick_up")].max() < 0.25  # beside the blade too
