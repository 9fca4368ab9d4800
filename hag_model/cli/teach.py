import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hag_model.cli import options
from hag_model.core.errors import HagError

if TYPE_CHECKING:
    import numpy as np


def teach(
    videos: Annotated[
        list[Path],
        typer.Argument(metavar="VIDEO|BAG...", help="Clips of a hand taking hold, or folders of them."),
    ],
    action: Annotated[str, typer.Option(metavar="NAME", help="What to call the action.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    base: Annotated[
        str | None, typer.Option(metavar="FILE", help="Add the action to this model, or to `starter`.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Teach anew an action that --base knows.")
    ] = False,
    point: options.Points = None,
    box: options.Boxes = None,
    dark: Annotated[
        list[str] | None,
        typer.Option("--not", metavar="PHOTO[@L,T,R,B]", help="Things that must stay dark; may be repeated."),
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Draw the parts found, and stop before training.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Of the views and of training.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print progress as JSON lines.")] = False,
    image_topic: options.ImageTopic = "",
    depth_topic: options.DepthTopic = "",
    camera_info_topic: options.InfoTopic = "",
    depth_scale: options.DepthScale = None,
    graspable: Annotated[bool, typer.Option(help="Whether a gripper may take hold there.")] = True,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Learn where an action happens from clips of a hand. Review pictures go beside --out.

    Example: hag teach pour.mov --action pour --out pour.safetensors
    """
    from hag_model.core.actions import normalize_action
    from hag_model.core.progress import console
    from hag_model.core.storage import refuse_overwrite
    from hag_model.media.bags import BagTopics
    from hag_model.media.image import write_image
    from hag_model.media.sources import InMetres
    from hag_model.training.teach.dark_photos import DarkPhoto
    from hag_model.training.teach.inputs import find_clips, parse_marks, review_paths

    if not normalize_action(action):
        raise HagError("The action needs a name, such as --action pour.")
    clips = find_clips(videos, BagTopics(image_topic, depth_topic, camera_info_topic))
    if depth_scale is not None:
        scale = options.grasp_settings(None, depth_scale).depth_scale
        clips = [InMetres(clip, scale) for clip in clips]
    paths = [clip.path for clip in clips]
    marks, photos = parse_marks(point or [], box or [], paths), [DarkPhoto.parse(one) for one in dark or ()]
    reviews = dict(zip(paths, review_paths(paths, out.parent / f"{out.stem}.review"), strict=True))
    refuse_overwrite(out, overwrite)  # pictures with no model beside them are a preview's, or a refusal's

    from hag_model.models.model_file import Action
    from hag_model.training.teach import teaching

    def save_picture(clip: Path, picture: "np.ndarray") -> None:
        if not drawn:
            console.print(f"Check the pictures in {reviews[clip].parent}.")
        drawn.add(clip)
        write_image(reviews[clip], picture)

    def print_progress(stage: str, done: float) -> None:
        print(json.dumps({"stage": stage, "progress": round(done, 3)}), flush=True)

    drawn: set[Path] = set()
    taught = Action(name=action, graspable=graspable)
    model = teaching.read_base(base, taught, replace) if base else None
    if preview:
        teaching.find_parts(clips, marks, device, save_picture)
        return
    on_progress = print_progress if as_json else None
    model = teaching.teach(
        clips,
        taught,
        model,
        marks=marks,
        dark=photos,
        device=device,
        seed=seed,
        on_picture=save_picture,
        on_progress=on_progress,
    )
    model.save(out)
    console.print(f"Saved {out}, with the actions {', '.join(model.spec.action_names)}.")
