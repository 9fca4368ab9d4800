import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hag_model.cli import options

if TYPE_CHECKING:
    from hag_model.scene import Scene, SceneObject, SceneSupport


def objects(
    inputs: options.Inputs,
    phrase: Annotated[
        str,
        typer.Option("--object", metavar="PHRASE", help="Show which are meant, and why the others are not."),
    ] = "",
    model: options.Model = "starter",
    depth: options.Depth = None,
    intrinsics: options.IntrinsicsFile = None,
    depth_scale: options.DepthScale = None,
    rectified: options.Rectified = None,
    robot_mask: options.RobotMask = None,
    image_topic: options.ImageTopic = "",
    depth_topic: options.DepthTopic = "",
    camera_info_topic: options.InfoTopic = "",
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Save numbered pictures in this folder, or one as this file."),
    ] = None,
    fps: options.Fps = 5.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line for each image.")] = False,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """List the objects in view: each one's outline and, with depth, its box and what it rests on.

    Example: hag objects color.png --depth depth.png --intrinsics camera.yaml --out objects.png
    """
    from hag_model.cli.frames import each_frame, open_sources
    from hag_model.core.errors import HagError
    from hag_model.core.hub import require
    from hag_model.core.storage import refuse_overwrite
    from hag_model.drawing.overlay import draw_scene
    from hag_model.media.bags import BagTopics
    from hag_model.media.folders import IMAGE_SUFFIXES
    from hag_model.media.image import write_image
    from hag_model.media.sources import Photo
    from hag_model.models.backbones import SIGLIP
    from hag_model.models.model_file import read_model
    from hag_model.pipeline import Pipeline

    sources = open_sources(
        inputs, out, BagTopics(image_topic, depth_topic, camera_info_topic), depth, intrinsics, rectified
    )
    one_file = bool(out and out.suffix.lower() in IMAGE_SUFFIXES)
    if one_file and [type(one) for one in sources.values()] != [Photo]:
        raise HagError("There is more than one image, so --out must be a folder.")
    require((file := read_model(model)).spec.backbone.pretrained, *[SIGLIP] * bool(phrase))
    pipeline = Pipeline.load(file, device, options.grasp_settings(None, depth_scale))

    def report(stream: Any, frame: Any, name: str, title: str) -> None:
        scene = stream.observe(frame)
        listing = _listing(scene, pipeline.explain(scene, phrase) if phrase.strip() else None)
        print(json.dumps({"image": title} | listing) if as_json else _in_words(title, listing), flush=True)
        if out:
            refuse_overwrite(path := out if one_file else out / f"{name}.jpg", overwrite)
            write_image(
                path, draw_scene(scene, {one["id"]: _verdict(one) for one in listing["objects"]}, phrase)
            )

    each_frame(sources, pipeline, report, fps, one_camera=bool(depth), robot_mask=robot_mask)


def _listing(scene: "Scene", explained: Any) -> dict[str, Any]:
    import cv2

    def boxed(one: "SceneObject | SceneSupport") -> dict[str, Any]:
        return {"id": one.id, "center": one.center, "size": one.size, "orientation": one.orientation}

    found = []
    for one in scene.objects:
        left, top, width, height = cv2.boundingRect(one.mask.view("u1"))
        found.append(
            boxed(one)
            | {
                "rests_on": one.rests_on,
                "box": [left, top, left + width, top + height],
                "outline": one.outline.tolist(),
            }
        )
        if explained:
            found[-1] |= {"name": explained.names.get(one.id), "selected": one.id in explained.matches}
            found[-1] |= {"match": explained.matches.get(one.id), "why_not": explained.why_not.get(one.id)}
    message = f"{explained.message if explained else ''} {scene.message} {scene.frame.why_no_geometry}"
    return {
        "objects": found,
        "supports": [boxed(one) for one in scene.supports],
        "message": " ".join(message.split()),
    }


def _verdict(one: dict[str, Any]) -> str:
    return f"selected, match {one['match']:.2f}" if one.get("selected") else one.get("why_not") or ""


def _in_words(title: str, listing: dict[str, Any]) -> str:
    supports = {one["id"] for one in listing["supports"]}
    lines = [f"{title}: {len(listing['objects'])} objects"]
    for one in listing["objects"]:
        facts = [one.get("name"), "pixels {},{} to {},{}".format(*one["box"])]
        if one["center"]:
            facts += [
                " x ".join(f"{1000 * side:.0f}" for side in one["size"])
                + " mm at ({:.3f}, {:.3f}, {:.3f}) m".format(*one["center"])
            ]
        facts += [
            f"on {'support' if number in supports else 'object'} {number}" for number in one["rests_on"]
        ]
        lines.append(
            f"{one['id']:3}. {', '.join(filter(None, facts))}" + f": {_verdict(one)}" * bool(_verdict(one))
        )
    return "\n".join(lines + [f"     {listing['message']}"] * bool(listing["message"]))
