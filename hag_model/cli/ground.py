import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hag_model.cli import options

if TYPE_CHECKING:
    from hag_model.media.frame import Frame
    from hag_model.pipeline import Answer, Query, Stream


def ground(
    inputs: options.Inputs,
    action: Annotated[list[str], typer.Option(metavar="NAME", help="What to look for; may be repeated.")],
    objects: Annotated[
        list[str] | None,
        typer.Option("--object", metavar="TEXT", help="Which object, in words; may be repeated."),
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="U,V", help="The object under this pixel.")] = None,
    object_id: Annotated[
        int, typer.Option(min=0, metavar="ID", help="The object that `hag objects` numbers so.")
    ] = 0,
    size: Annotated[
        float | None,
        typer.Option(min=0, metavar="METRES", help="For place: the diameter of what is to be put down."),
    ] = None,
    model: options.Model = "starter",
    roi: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="Zoom in on these pixels.")] = None,
    depth: options.Depth = None,
    intrinsics: options.IntrinsicsFile = None,
    depth_scale: options.DepthScale = None,
    rectified: options.Rectified = None,
    robot_mask: options.RobotMask = None,
    image_topic: options.ImageTopic = "",
    depth_topic: options.DepthTopic = "",
    camera_info_topic: options.InfoTopic = "",
    settings: Annotated[
        Path | None,
        typer.Option(metavar="YAML", help="The threshold and the gripper, as the node names them."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Save overlays and heatmaps here.")] = None,
    fps: options.Fps = 5.0,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a JSON line for each image, action and object.")
    ] = False,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Find where an action happens and, with depth, how to grasp there.

    Example: hag ground photo.jpg --action pick_up --object "red mug" --out results
    """
    from hag_model.cli.frames import each_frame, open_sources
    from hag_model.core.actions import action_index
    from hag_model.core.hub import require
    from hag_model.drawing.results_folder import ResultsFolder
    from hag_model.media.bags import BagTopics
    from hag_model.models.backbones import SIGLIP
    from hag_model.models.model_file import read_model
    from hag_model.pipeline import Pipeline, Query
    from hag_model.pipeline.records import PLACE

    sources = open_sources(
        inputs, out, BagTopics(image_topic, depth_topic, camera_info_topic), depth, intrinsics, rectified
    )
    known = (*(file := read_model(model)).spec.action_names, PLACE)
    pixel: Any = options.numbers("--at", at, "U,V") if at else None
    window: Any = options.numbers("--roi", roi, "X,Y,W,H") if roi else None
    asked = (
        Query(known[action_index(name, known)], words, pixel, window, object_id, (size,) if size else ())
        for name in action
        for words in objects or [""]
    )
    queries = list(dict.fromkeys(asked))
    require(file.spec.backbone.pretrained, *[SIGLIP] * bool(objects))
    pipeline = Pipeline.load(file, device, options.grasp_settings(settings, depth_scale))
    folder = ResultsFolder(out, pipeline.settings, overwrite) if out else None

    def report(stream: "Stream", frame: "Frame", name: str, title: str) -> None:
        for query, answer in zip(queries, stream.answers(frame, queries), strict=True):
            if folder:
                folder.save(name, query, answer)
            _print(title, query, answer, as_json)

    each_frame(sources, pipeline, report, fps, one_camera=bool(depth), robot_mask=robot_mask)


def _print(image: str, query: "Query", answer: "Answer", as_json: bool) -> None:
    from hag_model.grasping.candidate import as_json as candidate_json
    from hag_model.grasping.candidate import describe
    from hag_model.pipeline.records import describe_query

    if as_json:
        candidates = [candidate_json(candidate) for candidate in answer.candidates]
        line = {"image": image, "action": query.action, "object": query.object, "candidates": candidates}
        print(json.dumps(line | {"status": answer.status.name, "message": answer.message}), flush=True)
        return
    print(f"{image}: {len(answer.candidates)} candidates for {describe_query(query.action, query.object)}")
    for rank, candidate in enumerate(answer.candidates, start=1):
        print(f"{rank:3}. {describe(candidate)}")
    if answer.message:
        print(f"     {answer.message}")
