"""Camera frames and action requests in; heatmaps and grasp candidates out."""

from collections.abc import Collection
from functools import partial

from pydantic import Field
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.task import Future

from hag_model.core.errors import HagError
from hag_model.grasping import GraspSettings
from hag_model.pipeline import Status
from hag_ros.camera.input import CameraInput
from hag_ros.camera.transforms import FrameSettings
from hag_ros.messages.candidates import query_of
from hag_ros.msg import ActionRequest
from hag_ros.plumbing import health
from hag_ros.plumbing.lifecycle import ManagedNode
from hag_ros.plumbing.parameters import Parameters
from hag_ros.plumbing.process import pause_watchdog
from hag_ros.plumbing.worker import Worker, tick
from hag_ros.requests.dispatcher import Dispatcher
from hag_ros.requests.find_grasps import FindGraspsServer
from hag_ros.requests.frames import DispatchSettings
from hag_ros.requests.model_slot import MODEL_NICENESS, ModelSlot
from hag_ros.requests.request import Mode, Request, Stage
from hag_ros.requests.results import Results
from hag_ros.requests.teach import TeachServer
from hag_ros.requests.topic import RequestTopic
from hag_ros.srv import Ground

_SUCCESS, _FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class GroundingSettings(DispatchSettings, FrameSettings, GraspSettings):
    model: str = Field("starter", description="A model file, or starter. Setting it switches models")
    device: str = Field("auto", description="auto, cpu, cuda or cuda:N")
    action: str = Field("", description="A first request, to serve until another comes")
    object: str = Field("", description="The object of that first request, in plain words")
    robot_mask: str = Field(
        "", description="An image file, or an Image topic, that marks the robot's own pixels"
    )
    autostart: bool = Field(True, description="Configure and activate without a lifecycle manager")


class GroundingNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("grounding_node")
        self._tunables = Parameters(
            self,
            GroundingSettings,
            ("device", "action", "object", "robot_mask", "autostart"),
            self._on_change,
        )
        self._restoring_name = False
        self._health = health.Health(self)
        self._model = ModelSlot(self, self._settings, self._on_model_switched)
        self._camera = CameraInput(
            self, lambda: self._dispatcher.dispatch(), self._settings, 3, self._settings().robot_mask
        )
        self._on_change(self._settings(), ())
        workers = (Worker(self, MODEL_NICENESS), Worker(self))
        self._dispatcher = Dispatcher(self._camera, self._model, workers, self._health, self._settings)
        self._results = Results(self, self._camera.transforms, self._settings)
        self._goals = FindGraspsServer(self, self._dispatcher, self._results)
        self._teaching = TeachServer(self, self._camera, self._dispatcher, self._model)
        self._requests = RequestTopic(self, self._on_request)
        self.create_service(Ground, "ground", self._on_call, callback_group=ReentrantCallbackGroup())
        self._scene_request: Request | None = None
        tick(self, self._on_tick)
        self._on_request(ActionRequest(action=self._settings().action, object=self._settings().object))
        self._autostarting = self._settings().autostart
        if self._autostarting:  # off this thread, so that requests and diagnostics go on meanwhile
            self._model.switch(self._settings().model, self._settings().device)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._autostarting, settings = False, self._settings()
        pause_watchdog()
        return (
            _SUCCESS
            if self._model.pipeline or self._model.load(settings.model, settings.device)
            else _FAILURE
        )

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._dispatcher.set_active(True)
        return _SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._dispatcher.set_active(False)
        return _SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._autostarting = False
        self._dispatcher.set_active(False)
        self._model.unload()
        return _SUCCESS

    on_shutdown = on_cleanup

    def _settings(self) -> GroundingSettings:
        return self._tunables.values

    def _on_request(self, message: ActionRequest) -> None:
        query = query_of(message)
        publish = partial(self._results.publish, query, message.id)
        mode = Mode.ONCE if message.once else Mode.STANDING
        self._dispatcher.stand(Request(query, mode, publish) if query.action else None)

    async def _on_call(self, call: Ground.Request, response: Ground.Response) -> Ground.Response:
        query, reply = query_of(call), Future(executor=self.executor)
        self._dispatcher.call(Request(query, Mode.CALL, reply.set_result))
        response.result = self._results.message(query, 0, await reply)
        return response

    def _on_change(self, values: GroundingSettings, names: Collection[str]) -> None:
        if values.target_frame:
            self._camera.transforms.follow()
        if "model" in names and (self._model.pipeline or self._autostarting) and not self._restoring_name:
            self._model.switch(values.model, values.device)
        if self._model.pipeline:
            self._model.pipeline.settings = values

    def _on_model_switched(self) -> None:
        if self._autostarting:
            if self._model.fault:
                raise HagError("The model could not be loaded.")
            self.trigger_configure()
            self.trigger_activate()
        elif self._model.fault:  # the parameter goes back to naming the model that is in use
            self._restoring_name = True
            self.set_parameters([Parameter("model", value=self._model.name)])
            self._restoring_name = False
        self._dispatcher.dispatch()

    def _on_tick(self) -> None:
        self._requests.refresh()
        self._watch_scene()
        self._dispatcher.tick()
        self._goals.tick()
        if self._health.report_due:
            standing, pipeline = self._dispatcher.standing, self._model.pipeline
            details = {
                "model": self._model.name,
                "device": pipeline.grounder.device if pipeline else "",
                "action": standing.query.action if standing and standing.query else "",
                "object": standing.query.object if standing and standing.query else "",
            }
            self._health.report(*self._condition(), self._camera.images, details)

    def _watch_scene(self) -> None:
        """The scene's topics are a request of their own, for as long as anyone listens."""
        if self._results.scene_is_wanted and not self._scene_request:
            self._scene_request = Request(None, Mode.GOAL, self._results.publish_scene)
            self._dispatcher.call(self._scene_request)
        elif self._scene_request and not self._results.scene_is_wanted:
            self._dispatcher.end(self._scene_request)
            self._scene_request = None

    def _condition(self) -> tuple[bytes, str]:
        """The worst thing that is true of the node now."""
        standing, outcome = self._dispatcher.standing, self._dispatcher.last_outcome
        if self._autostarting:
            return health.WARN, "Loading the model."
        if not self._dispatcher.active:
            return health.WARN, self._model.fault or "Not active. Configure and activate the node."
        if standing and outcome and outcome.answer is None:
            return health.ERROR, outcome.message
        if self._camera.silence > self._settings().frame_timeout:
            self._health.warn(Status.NO_FRAME, why := self._camera.why_silent())
            return health.WARN, why
        if self._model.fault:
            return health.WARN, f"Still serving {self._model.name}. {self._model.fault}"
        if not standing:
            return health.OK, f"Idle. Publish a request on {self.resolve_topic_name('action_request')}."
        if outcome is None:
            return (
                health.OK,
                "Working on the first frame."
                if standing.stage is Stage.INFERRING
                else "Waiting for a frame.",
            )
        return health.OK, outcome.message or "Running."
