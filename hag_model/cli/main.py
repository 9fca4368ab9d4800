"""The entry point: registers the commands, and turns a user's error into one line."""

import sys
import warnings

import typer

from hag_model.cli.distill import distill
from hag_model.cli.eval import evaluate
from hag_model.cli.export import export
from hag_model.cli.ground import ground
from hag_model.cli.info import info
from hag_model.cli.objects import objects
from hag_model.cli.prepare import prepare
from hag_model.cli.teach import teach
from hag_model.cli.train import train
from hag_model.core.errors import HagError

_EXTRAS = {
    **dict.fromkeys(("accelerate", "jinja2", "tensorboard"), "train"),
    **dict.fromkeys(("onnx", "onnxscript"), "export"),
}

app = typer.Typer(
    help="Show a robot where to act.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(ground)
app.command()(objects)
app.command()(teach)
app.command()(prepare)
app.command()(train)
app.command()(distill)
app.command("eval")(evaluate)
app.command()(export)
app.command()(info)


def main() -> None:
    warnings.filterwarnings("ignore", "Image size", module="PIL")  # our own, lower limit refuses those
    try:
        app()
    except (HagError, OSError) as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        if (extra := _EXTRAS.get((error.name or "").partition(".")[0])) is None:
            raise
        sys.exit(f"error: This needs {error.name}. In the project's folder, run: pip install '.[{extra}]'")
