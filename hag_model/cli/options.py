"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hag_model.core.errors import HagError

if TYPE_CHECKING:
    from hag_model.datasets.records import DataSet
    from hag_model.grasping import GraspSettings

Model = Annotated[str, typer.Option(metavar="FILE", help="A model file, or `starter`.")]
Device = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.")]
Points = Annotated[
    list[str] | None,
    typer.Option(
        "--point", metavar="[CLIP=]X,Y@SECONDS", help="Correct a clip: a pixel on the part, at that time."
    ),
]
Boxes = Annotated[
    list[str] | None,
    typer.Option(
        "--box", metavar="[CLIP=]L,T,R,B@SECONDS", help="Correct a clip: a box around the part, at that time."
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace results that are already there.")]
Data = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="Data folders or manifests; several are mixed.")
]
HoldOut = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Objects, one a line, to leave out of training and to test on alone."),
]
Inputs = Annotated[list[Path], typer.Argument(metavar="IMAGE|FOLDER|VIDEO|BAG...")]
Depth = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH", help="Aligned depth, or a folder of it: 16-bit PNG in mm, or float TIFF in m."
    ),
]
IntrinsicsFile = Annotated[Path | None, typer.Option(metavar="YAML", help="The ROS camera file.")]
Rectified = Annotated[
    bool | None, typer.Option(help="Whether the image is rectified. [default: if its name says rect]")
]
RobotMask = Annotated[Path | None, typer.Option(metavar="IMAGE", help="White on the robot's own pixels.")]
Fps = Annotated[float, typer.Option(min=0.001, help="Frames taken from each second of a video or bag.")]
DepthScale = Annotated[
    float | None, typer.Option(metavar="METRES", help="One step of 16-bit depth. [default: 0.001]")
]
ImageTopic = Annotated[str, typer.Option(metavar="NAME", help="A bag's colour topic, if it has several.")]
DepthTopic = Annotated[str, typer.Option(metavar="NAME", help="Its depth topic, likewise.")]
InfoTopic = Annotated[str, typer.Option(metavar="NAME", help="Its calibration topic, likewise.")]
TopActions = Annotated[int | None, typer.Option(min=1, metavar="N", help="Keep the N most frequent actions.")]


def read_data(
    paths: list[Path], hold_out: Path | None = None, top_actions: int | None = None
) -> list["DataSet"]:
    """Read the data that the options describe, and say what was left out."""
    from hag_model.core.progress import console
    from hag_model.datasets import splits
    from hag_model.datasets.layouts import read_dataset
    from hag_model.datasets.tables import read_text
    from hag_model.media.folders import describe_left_out

    datasets = [read_dataset(path) for path in paths]
    for path, dataset in zip(paths, datasets, strict=True):
        if dataset.left_out:
            console.print(f"{path}: {describe_left_out(dataset.left_out)}")
    if top_actions:
        kept = splits.most_frequent_actions(splits.merge(datasets), top_actions)
        datasets = [splits.keep_actions(dataset, kept) for dataset in datasets]
    if hold_out:
        objects = [line.strip() for line in read_text(hold_out).splitlines() if line.strip()]
        if not objects:
            raise HagError(f"{hold_out} is empty. List the objects to hold out, one a line.")
        splits.check_objects_exist(datasets, objects)
        datasets = [splits.hold_out_objects(dataset, objects) for dataset in datasets]
    return datasets


def grasp_settings(file: Path | None, depth_scale: float | None) -> "GraspSettings":
    from hag_model.core.settings import read_yaml, validate
    from hag_model.grasping import GraspSettings

    scale = {} if depth_scale is None else {"depth_scale": depth_scale}
    return validate(GraspSettings, (read_yaml(file) if file else {}) | scale, file or "--depth-scale")


def numbers(option: str, text: str, names: str) -> tuple[int, ...]:
    """`text` as whole numbers, as many as `names` has, such as X,Y."""
    try:
        return tuple(int(part) for part, _ in zip(text.split(","), names.split(","), strict=True))
    except ValueError:
        raise HagError(f"{option} takes whole numbers, {names}, not {text!r}.") from None
