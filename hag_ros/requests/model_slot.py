"""The model in use, and switching to another without a pause."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from rclpy.node import Node

from hag_model.core.errors import HagError
from hag_model.grasping import GraspSettings
from hag_model.models.model_file import ModelFile, read_model
from hag_model.pipeline import Pipeline
from hag_model.pipeline.warm_up import warm_up
from hag_model.runtime.grounder import Grounder
from hag_ros.msg import ActionList
from hag_ros.plumbing.subscription import LATCHED
from hag_ros.plumbing.worker import Worker

MODEL_NICENESS = 10  # the model's threads yield to those that follow the camera


class ModelSlot:
    """`on_switch` is called when a switch ends, whether or not the new model could be loaded."""

    def __init__(
        self, node: Node, settings: Callable[[], GraspSettings], on_switch: Callable[[], None]
    ) -> None:
        self.pipeline: Pipeline | None = None
        self.name = ""
        self.fault = ""  # why the last model could not be loaded
        self._logger, self._settings, self._on_switch = node.get_logger(), settings, on_switch
        self._changes = 0
        self._loader = Worker(node, MODEL_NICENESS)
        self._actions = node.create_publisher(ActionList, "actions", LATCHED)

    @property
    def switching(self) -> bool:
        return self._loader.jobs > 0

    def load(self, name: str, device: str) -> bool:
        return self._take(name, partial(_load, name, device))

    def unload(self) -> None:
        self.pipeline, self.name, self._changes = None, "", self._changes + 1

    def switch(self, name: str, device: str) -> None:
        """Check the file now, and load it while the node, and any old model, go on."""
        if self.switching:
            raise HagError("Another model is still loading. Wait for it to appear on `actions`.")
        file, before = read_model(name), self._changes

        def finish(outcome: Future[Grounder]) -> None:
            if self._changes == before:  # else the node was configured or cleaned up meanwhile
                self._take(name, outcome.result)
                self._on_switch()

        self._logger.info(f"Loading {name}. A model's first start compiles it, which takes up to a minute.")
        self._loader.start(partial(_load, file, device), finish)

    def _take(self, name: str, load: Callable[[], Grounder]) -> bool:
        try:
            grounder = load()
        except Exception as error:  # whatever is wrong with the new model, the old one must live on
            self.fault = str(error) if isinstance(error, HagError) else f"Cannot load {name}: {error!r}"
            self._logger.error(self.fault)
            return False
        self.pipeline, self.name, self.fault = Pipeline(grounder, self._settings()), name, ""
        self._changes += 1
        actions = self.pipeline.actions
        graspable = [action in grounder.actions and grounder.is_graspable(action) for action in actions]
        self._actions.publish(ActionList(model=name, actions=actions, graspable=graspable))
        self._logger.info(f"Serving {name} on {grounder.device}. Actions: {', '.join(actions)}.")
        return True


def _load(model: str | ModelFile, device: str) -> Grounder:
    grounder = Grounder.load(model, device)
    warm_up(grounder)
    return grounder
