"""What a pipeline has set in its environment, in Python and in its packages, such as matplotlib's `rcParams`.

A local step inherits all that by being forked. One on a worker would start from the defaults, and so give another
result under the same key. There is no general way to tell a setting from a package's other state: hence a table.
"""

from __future__ import annotations

import importlib
import os
import pickle
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

_BACKENDS_FOR_FILES = ("agg", "cairo", "pdf", "pgf", "ps", "svg")
_LOCALE = ("LC_COLLATE", "LC_MONETARY", "LC_NUMERIC", "LC_TIME")


class _Preset(NamedTuple):
    """Both take the module. If what is read is empty, nothing is sent."""

    read: Callable[[Any], Any]
    write: Callable[[Any, Any], object]


def _read_matplotlib(matplotlib: Any) -> dict[str, Any]:
    now = dict(dict.items(matplotlib.rcParams))  # asking for the backend in the usual way would choose one
    if str(now["backend"]).lower() not in _BACKENDS_FOR_FILES:  # a window's or a notebook's
        del now["backend"]
    return {
        name: value for name, value in now.items() if name == "backend" or value != matplotlib.rcParamsDefault[name]
    }


def _write_numpy(numpy: Any, value: tuple[dict[str, Any], dict[str, Any]]) -> None:
    numpy.set_printoptions(**value[0])
    numpy.seterr(**value[1])


def _read_pandas(pandas: Any) -> dict[str, Any]:
    defaults = {name: option.defval for name, option in pandas._config.config._registered_options.items()}
    return {name: value for name in defaults if (value := pandas.get_option(name)) != defaults[name]}


def _read_locale(locale: Any) -> dict[str, str]:
    return {name: value for name in _LOCALE if (value := locale.setlocale(getattr(locale, name))) != "C"}


_PRESETS = {
    "csv": _Preset(lambda csv: csv.field_size_limit(), lambda csv, limit: csv.field_size_limit(limit)),
    "decimal": _Preset(lambda decimal: decimal.getcontext(), lambda decimal, context: decimal.setcontext(context)),
    "locale": _Preset(_read_locale, lambda locale, new: [locale.setlocale(getattr(locale, n), new[n]) for n in new]),
    "matplotlib": _Preset(_read_matplotlib, lambda matplotlib, new: matplotlib.rcParams.update(new)),
    "numpy": _Preset(lambda numpy: (numpy.get_printoptions(), numpy.geterr()), _write_numpy),
    "numpy.random": _Preset(lambda random: random.get_state(), lambda random, state: random.set_state(state)),
    "pandas": _Preset(_read_pandas, lambda pandas, new: [pandas.set_option(name, new[name]) for name in new]),
    "sys": _Preset(lambda sys: sys.getrecursionlimit(), lambda sys, limit: sys.setrecursionlimit(limit)),
    "time": _Preset(lambda _: "TZ" in os.environ, lambda time, _: time.tzset()),
}


def variables() -> dict[str, str]:
    """Those that this process has set since it began. PATH counts by the programs on it, which a worker checks."""
    try:
        with open("/proc/self/environ", "rb") as file:
            inherited = set(map(os.fsdecode, file.read().split(b"\0")))
    except OSError:
        return {}
    if not any(each.startswith("PATH=") for each in inherited):  # written over, as to set the process's title
        return {}
    assigned = {name: value for name, value in os.environ.items() if f"{name}={value}" not in inherited}
    if assigned.get("MPLBACKEND", "").lower() not in _BACKENDS_FOR_FILES:
        assigned.pop("MPLBACKEND", None)
    assigned.pop("PATH", None)
    return assigned


def taken() -> dict[str, bytes]:
    """By module. Each is pickled apart, since unpickling may import the package."""
    import cloudpickle

    with warnings.catch_warnings(action="ignore"):  # of options that are deprecated
        values = {name: preset.read(sys.modules[name]) for name, preset in _PRESETS.items() if name in sys.modules}
    return {name: cloudpickle.dumps(value) for name, value in values.items() if value}


def restore(presets: dict[str, bytes]) -> None:
    for name, value in presets.items():
        # A worker may lack a package, or have another version of it, only if the step's key does not hold it.
        excused = () if name in sys.stdlib_module_names else (Exception,)
        with suppress(*excused), warnings.catch_warnings(action="ignore"):
            _PRESETS[name].write(importlib.import_module(name), pickle.loads(value))
