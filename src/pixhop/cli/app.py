"""The `pixhop` command: finds the subcommands, and turns every failure into one line and an exit code."""

import atexit
import gc
import glob
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from pixhop import __version__, progress
from pixhop.cli import commands
from pixhop.cli.output import compiling_announced, complain, standard_streams
from pixhop.errors import PixhopError

_FIRST = ["train", "evaluate", "predict", "inspect", "export"]  # --help lists these in the order of their use
_INTERRUPTED = 130


def main() -> NoReturn:
    # Numba makes many objects that live to the end. Full collections of them would be 40% of a short `predict`.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `kill` too removes temporary files
    warnings.filterwarnings("ignore", module="PIL")  # what is wrong with a picture, we report ourselves
    arguments = _wildcards_expanded(sys.argv[1:]) if sys.platform == "win32" else sys.argv[1:]
    try:
        with standard_streams(), compiling_announced():
            sys.exit(run(arguments))
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        sys.exit(_failed(f"unexpected {type(error).__name__}: {error} (PYTHONDEVMODE=1 shows where)"))


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit code."""
    try:
        with progress.shown(sys.stderr.isatty()):
            code = _application()(list(arguments) or ["--help"], prog_name="pixhop", standalone_mode=False)
            sys.stdout.flush()
    except typer.TyperException as error:
        return _failed(error.format_message().replace("\n\t", " "), error.exit_code)  # it gives each choice a line
    except PixhopError as error:
        return _failed(str(error))
    except BrokenPipeError:
        return 1
    except OSError as error:
        return _failed(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    except MemoryError:
        return _failed("out of memory: try a smaller --size or --memory")
    except (KeyboardInterrupt, SystemError) as error:
        if not _is_ctrl_c(error):
            raise
        code = _INTERRUPTED
    if code == _INTERRUPTED:
        return _failed("interrupted", code)
    return (code or 0) if arguments else 2


def _wildcards_expanded(arguments: Sequence[str]) -> list[str]:
    """Windows's shells leave * and ? to the program. Brackets are ordinary there, as in photo[1].jpg."""
    expanded = []
    for argument in arguments:
        matches = glob.glob(argument.replace("[", "[[]")) if {"*", "?"} & set(argument) else []  # noqa: PTH207
        expanded += sorted(matches) or [argument]
    return expanded


def _application() -> typer.Typer:
    application = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    application.callback()(_root)
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in sorted(found, key=lambda name: [*_FIRST, name].index(name)):
        application.command(name)(import_module(f"{commands.__name__}.{name}").command)
    return application


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pixhop {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn a folder of pictures into a small model in seconds on a CPU, and ship it as C or ONNX.

    To try it: pixhop train digits
    """


def _is_ctrl_c(error: BaseException | None) -> bool:
    """One that arrives while a Numba kernel returns its arrays comes wrapped in SystemErrors."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)


def _failed(message: str, code: int = 1) -> int:
    complain("error", message)
    return code
