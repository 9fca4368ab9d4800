"""Progress of long work: bars on standard error, or a callback that can also cancel the work."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress
from rich.table import Table

from hag_model.core.errors import CancelledError

OnProgress = Callable[[str, float], None]  # the stage, and how much of it is done in 0..1

_SECONDS_A_LINE = 10

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_on_progress: ContextVar[OnProgress | None] = ContextVar("on_progress", default=None)
_cancelled: ContextVar[Callable[[], bool] | None] = ContextVar("cancelled", default=None)


@contextmanager
def reporting(on_progress: OnProgress | None, cancelled: Callable[[], bool] | None = None) -> Iterator[None]:
    """Within the block, this thread's progress goes to `on_progress` in place of the bars.

    Once `cancelled()` is true, the next step raises `CancelledError`.
    """
    progress_token = _on_progress.set(on_progress or _on_progress.get())
    cancel_token = _cancelled.set(cancelled or _cancelled.get())
    try:
        yield
    finally:
        _on_progress.reset(progress_token)
        _cancelled.reset(cancel_token)


def quietly() -> AbstractContextManager[None]:
    """For work within a step of other work, which has a bar already. It can still be cancelled."""
    return reporting(lambda stage, done: None)


def announce(stage: str) -> None:
    """Start a stage that has no steps."""
    _check_cancelled()
    if on_progress := _on_progress.get():
        on_progress(stage, 0.0)
    else:
        console.print(stage)


def track[Item](items: Iterable[Item], stage: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items`, each a step of `stage`."""
    total = total or (len(items) if isinstance(items, Sized) else None)
    if on_progress := _on_progress.get():
        for done, item in enumerate(items):
            on_progress(stage, min(done / total, 1.0) if total else 0.0)
            _check_cancelled()
            yield item
        return
    if not console.is_terminal:  # a bar would show only once it is full
        said = -math.inf
        for done, item in enumerate(items):
            if time.monotonic() - said > _SECONDS_A_LINE:
                console.print(f"{stage}{f': {done}' * bool(done)}{f' of {total}' * bool(done and total)}")
                said = time.monotonic()
            _check_cancelled()
            yield item
        return
    # On a terminal, rich prints standard output above the bar. A pipe must get it untouched.
    with Progress(console=console, redirect_stdout=sys.stdout.isatty()) as progress:
        for item in progress.track(items, total, description=escape(stage)):
            _check_cancelled()
            yield item


def print_table(on: Console, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*headings, box=None)
    for row in rows:
        table.add_row(*row)
    on.print(table, soft_wrap=False)


def _check_cancelled() -> None:
    if (cancelled := _cancelled.get()) and cancelled():
        raise CancelledError("Cancelled.")
