from pathlib import Path
from typing import Annotated

import typer

from hag_model.cli import options
from hag_model.core.errors import HagError


def prepare(
    data: options.Data,
    config: Annotated[
        Path | None, typer.Option(metavar="YAML", help="The settings that `hag train` will be given.")
    ] = None,
    boxes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Hand boxes, in place of the detector.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="For the sheet and the list of clips left out. [default: the cache]"
        ),
    ] = None,
    point: options.Points = None,
    box: options.Boxes = None,
    hold_out: options.HoldOut = None,
    top_actions: options.TopActions = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Sample frames, find hands and pick keyframes for HAG-Net. It is cached: run it again to resume.

    Example: hag prepare my_clips --out review
    """
    from hag_model.core.progress import console
    from hag_model.core.settings import read_yaml
    from hag_model.core.storage import refuse_overwrite
    from hag_model.datasets.splits import merge
    from hag_model.training.hagnet.clips import entry
    from hag_model.training.hagnet.config import config_for
    from hag_model.training.hagnet.corrections import Corrections
    from hag_model.training.hagnet.pictures import LEFT_OUT, SHEET, write_report
    from hag_model.training.hagnet.prepare import prepare as prepare_data
    from hag_model.training.processes import processes

    if out:
        for name in (SHEET, LEFT_OUT):
            refuse_overwrite(out / name, overwrite)
    settings = read_yaml(config) if config else {}
    if str(settings.pop("model", "hagnet")).lower() != "hagnet":
        raise HagError(f"{config} is not for HAG-Net, and only HAG-Net needs preparing. Run `hag train`.")
    processes(device)
    dataset = merge(options.read_data(data, hold_out, top_actions))
    corrections = Corrections.parse(dataset, point or [], box or [], [])
    prepared = prepare_data(dataset, config_for(dataset, settings, bool(boxes)), boxes, corrections)
    if processes().is_main_process:
        folder = out or entry("reports", [path.resolve() for path in data])
        write_report(prepared, folder)
        console.print(f"Look over the pictures in {folder}, starting with {SHEET}.")
