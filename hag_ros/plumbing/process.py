"""Running a node as a process that stops promptly, and without a traceback, at any moment; and loudly, if it hangs."""

import faulthandler
import os
import signal
import sys
import threading
import time
import traceback
from pkgutil import resolve_name
from typing import NoReturn

from hag_model.core.errors import HagError

_GRACE_SECONDS = 1.5  # for a node to say goodbye; one that is still loading a model is not waited for
WATCHDOG_SECONDS = 30.0  # that one callback, or one take of the middleware's, may last


def run(node_class: str) -> NoReturn:
    """Spin `module:Class` until SIGINT or SIGTERM. The main thread does nothing but wait for them."""
    _keep_latency_low()
    signals = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)  # in every thread made from here on too
    stop = threading.Event()
    thread = threading.Thread(target=lambda: _exit(_spin(node_class, stop)), daemon=True)
    thread.start()
    signal.sigwait(signals)
    stop.set()
    thread.join(_GRACE_SECONDS)
    _exit(0)


def _keep_latency_low() -> None:
    """Tracking is many short calls, beside a thread that runs the networks. Call it before NumPy is imported."""
    sys.setswitchinterval(0.0005)  # or each call could wait 5 ms for the interpreter
    for pool in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):  # their idle threads spin
        os.environ.setdefault(pool, "1")


def _spin(node_class: str, stop: threading.Event) -> int:
    try:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        make_node = resolve_name(node_class)
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = make_node()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            fed = 0.0
            while not stop.is_set():
                if time.monotonic() - fed > WATCHDOG_SECONDS / 30:
                    fed = _feed_watchdog()
                executor.spin_once(timeout_sec=0.25)
        finally:
            node.destroy_node()
            executor.shutdown()
            rclpy.shutdown()
    except HagError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        print(f"error: {error}. Activate the environment in which hag_model is installed.", file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def _feed_watchdog() -> float:
    """Unless fed again in time, it prints every thread's stack and exits with 1. It needs no interpreter lock."""
    faulthandler.dump_traceback_later(WATCHDOG_SECONDS, exit=True)
    return time.monotonic()


def pause_watchdog() -> None:
    """Until the callback that is running returns, since it may rightly take minutes."""
    faulthandler.cancel_dump_traceback_later()


def _exit(status: int) -> NoReturn:
    """Skip Python's teardown, which aborts if a worker thread is inside a model."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
