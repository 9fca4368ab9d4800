from pathlib import Path
from typing import Annotated

import typer

from hag_model.cli import options


def train(
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    config: Annotated[
        Path | None, typer.Option(metavar="YAML", help="Settings; its `model` is hagnet or live.")
    ] = None,
    run: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="For checkpoints and curves. [default: beside --out, ending in .run]"
        ),
    ] = None,
    backgrounds: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Live model: photos in which no action happens.")
    ] = None,
    boxes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="HAG-Net: hand boxes, in place of the detector.")
    ] = None,
    point: options.Points = None,
    box: options.Boxes = None,
    dark: Annotated[
        list[str] | None,
        typer.Option(
            "--not",
            metavar="[ACTION=]PHOTO[@L,T,R,B]",
            help="HAG-Net: things that must stay dark; may be repeated.",
        ),
    ] = None,
    hold_out: options.HoldOut = None,
    top_actions: options.TopActions = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Train HAG-Net from clips, or the live model from masks or points. Run it again to resume.

    Example: hag train my_clips --out my_model.safetensors
    """
    from hag_model.core.progress import console
    from hag_model.core.settings import read_yaml
    from hag_model.core.storage import refuse_overwrite

    refuse_overwrite(out, overwrite)
    settings = read_yaml(config) if config else {}
    datasets = options.read_data(data, hold_out, top_actions)

    from hag_model.datasets.splits import merge
    from hag_model.training import recipes
    from hag_model.training.hagnet.corrections import Corrections
    from hag_model.training.processes import processes

    run_dir = run or out.with_suffix(".run")
    corrections = Corrections.parse(merge(datasets), point or [], box or [], dark or [])
    model = recipes.train(
        datasets,
        run_dir,
        settings,
        backgrounds=backgrounds,
        boxes=boxes,
        corrections=corrections,
        device=device,
    )
    if processes().is_main_process:
        model.save(out)
        console.print(f"Saved {out}, with the actions {', '.join(model.spec.action_names)}.")
