import os
import signal
import time

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import GetParameters

from hag_model.models.live.architecture import without_action
from hag_model.models.model_file import STARTER, ModelFile, read_model
from hag_ros.msg import GraspCandidateArray as Result
from hag_ros.plumbing.local import make_room_for_images, stay_on_this_host
from hag_ros.srv import Ground


@pytest.mark.parametrize(
    ("parameters", "cure"),
    [
        ({"model": "/no/such.safetensors"}, "no model file"),
        ({"device": "cuda:99"}, "choose the device cpu"),
        ({"threshold": 7}, "threshold"),
        ({"gripper_openning": 0.1}, "gripper_opening"),
    ],
)
def test_a_bad_start_fails_with_the_cure(launch, parameters, cure):
    probe = launch(**parameters)
    assert probe.process.wait(60) == 1
    assert cure in probe.log() and "Traceback" not in probe.log()


@pytest.mark.parametrize(
    ("number", "delay"), [(signal.SIGINT, 0.4), (signal.SIGTERM, 1.0), (signal.SIGINT, None)]
)
def test_a_signal_ends_it_quietly_at_any_moment(launch, scene, number, delay):
    probe = launch()
    if delay:
        time.sleep(delay)
    else:
        probe.stream("image", scene.rgb)
        probe.ask("grasp")
    probe.process.send_signal(number)
    assert probe.process.wait(10) in (0, -number)
    assert "Traceback" not in probe.log()


def test_thresholds_change_while_running_and_bad_values_are_refused(launch, scene):
    probe = launch()
    probe.stream("image", scene.rgb)
    assert len(probe.ask("grasp").candidates) > 1
    assert probe.set("max_candidates", 1).successful
    for name, value in [("threshold", -0.5), ("threshold", "high"), ("min_depth", 5.0), ("device", "cpu")]:
        assert not probe.set(name, value).successful
    assert len(probe.ask("grasp").candidates) == 1


def test_it_works_only_while_active(launch, scene):
    probe = launch(autostart=False)
    probe.stream("image", scene.rgb)
    request = probe.request("grasp")
    assert probe.call("ground", Ground, action="grasp").result.status == Result.INACTIVE
    assert probe.transition("configure") and not probe.results()
    for steps in (["activate"], ["cleanup", "configure", "activate"]):
        assert all(probe.transition(step) for step in steps)
        probe.result(request, lambda result: result.status == Result.OK)
        assert probe.transition("deactivate")
        probe.diagnosis(lambda status: "Not active" in status.message)
        probe.seen["grasp_candidates"].clear()
        probe.pause(0.7)
        assert not probe.results()


def test_the_model_switches_without_a_restart_and_a_bad_one_is_not_taken(launch, scene, tmp_path):
    starter = read_model()
    without_action(starter, "cut").save(tmp_path / "good.safetensors")
    ModelFile(starter.spec, {}).save(tmp_path / "hollow.safetensors")
    (tmp_path / "cut.safetensors").write_bytes(STARTER.read_bytes()[:5000])
    probe = launch(model=tmp_path / "good.safetensors")
    probe.stream("image", scene.rgb)
    request = probe.ask("cut", Result.UNKNOWN_ACTION).request_id

    assert probe.set("model", "starter").successful
    probe.result(request, lambda result: result.status == Result.OK)
    assert probe.seen["actions"][-1].model == "starter"

    assert "cut off" in probe.set("model", str(tmp_path / "cut.safetensors")).reason
    probe.set("model", str(tmp_path / "hollow.safetensors"))  # found out only once it is being loaded
    assert "do not fit" in probe.diagnosis(lambda status: "Still serving" in status.message).message
    assert (
        probe.call("grounding_node/get_parameters", GetParameters, names=["model"]).values[0].string_value
        == "starter"
    )
    probe.ask("cut")


def test_a_transition_that_is_not_valid_now_is_refused_by_id_too(launch, scene):
    probe = launch()
    probe.stream("image", scene.rgb)
    probe.ask("grasp")
    for number in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE, 0, 200):
        assert not probe.call(
            "grounding_node/change_state", ChangeState, transition=Transition(id=number)
        ).success
    probe.ask("grasp")
    deactivate = Transition(id=Transition.TRANSITION_DEACTIVATE)
    assert probe.call("grounding_node/change_state", ChangeState, transition=deactivate).success


@pytest.mark.parametrize(("distro", "variable"), [("jazzy", "FASTRTPS"), ("kilted", "FASTDDS")])
def test_each_ros_gets_the_variables_that_it_reads(monkeypatch, distro, variable):
    monkeypatch.setattr(
        os, "environ", {"AMENT_PREFIX_PATH": os.environ["AMENT_PREFIX_PATH"], "ROS_DISTRO": distro}
    )
    make_room_for_images()
    stay_on_this_host()
    assert [name for name in os.environ if "PROFILES" in name] == [f"{variable}_DEFAULT_PROFILES_FILE"]
