"""The user's own code. Only what the user names is imported, never what a stored file names."""

import hashlib
import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from nmt.system.errors import UserError
from nmt.system.files import user_path

PluginName = str | os.PathLike[str] | ModuleType


class Plugin(NamedTuple):
    module: ModuleType
    origin: str  # the file's path or the module's name, by which another process loads it
    checksum: str  # of its file when it was loaded; empty without a file


_loaded: dict[str, Plugin] = {}
_ever_loaded: set[str] = set()  # top-level names; an error may outlive its command


def load_plugins(names: PluginName | Iterable[PluginName]) -> None:
    """Load these files or modules, and those in $NMT_PLUGINS."""
    if isinstance(names, str | os.PathLike | ModuleType):
        names = [names]
    from_environment = os.environ.get("NMT_PLUGINS", "").replace(",", os.pathsep).split(os.pathsep)
    for name in [*filter(None, from_environment), *names]:
        plugin = _load(name)
        _loaded[plugin.module.__name__] = plugin
        _ever_loaded.add(plugin.module.__name__.partition(".")[0])


@contextmanager
def only_plugins(names: Iterable[PluginName]) -> Iterator[None]:
    """A command sees its own plug-ins alone, whatever its process has loaded before."""
    before = dict(_loaded)
    _loaded.clear()
    try:
        load_plugins(names)
        yield
    finally:
        _loaded.clear()
        _loaded.update(before)


def loaded_plugins() -> dict[str, Plugin]:
    """By the module's name."""
    return dict(_loaded)


def find_in_plugin(setting: str, name: str) -> Any:
    """What `module.name` stands for. The setting is named in messages."""
    module_name, _, attribute = name.rpartition(".")
    if module_name not in _loaded:
        raise UserError(
            f"{setting}={name} needs the plug-in {module_name}, which is not loaded. Name its file "
            "or module with --plugin, with $NMT_PLUGINS, or in Python with plugins=[...]."
            + f" These are loaded: {', '.join(_loaded)}."
            * bool(_loaded)
        )
    members = vars(_loaded[module_name].module)
    if not callable(members.get(attribute)):
        defined = [
            key
            for key, member in members.items()
            if getattr(member, "__module__", None) == module_name
        ]
        raise UserError(
            f"{setting}={name}: {module_name} has no class or function {attribute}. "
            f"It defines: {', '.join(defined) or 'nothing'}."
        )
    return members[attribute]


def checksum_of_part(name: str) -> str:
    """It changes with the part's file, or in a script or a notebook with the part's own code."""
    module_name, _, attribute = name.rpartition(".")
    if module_name != "__main__":
        return _loaded[module_name].checksum
    part = vars(_loaded[module_name].module)[attribute]
    functions = vars(part).values() if isinstance(part, type) else [part]
    codes = [function.__code__ for function in functions if hasattr(function, "__code__")]
    return _checksum(repr(list(map(_instructions, codes))).encode())


def _instructions(code: CodeType) -> object:
    constants = [_instructions(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.co_code, code.co_names, constants


def is_from_plugin(error: BaseException) -> bool:
    """Whether the error passed through a plug-in's code, so that its traceback should show."""
    modules = _ever_loaded - {"__main__", "nmt", "torch"}
    for frame, _ in traceback.walk_tb(error.__traceback__):
        is_being_loaded = frame.f_code is _execute.__code__
        if is_being_loaded or frame.f_globals.get("__name__", "").partition(".")[0] in modules:
            return True
    return False


def _load(name: PluginName) -> Plugin:
    if isinstance(name, ModuleType):
        return _of_module(name)
    if not isinstance(name, str | os.PathLike):
        raise UserError(f"a plug-in is a file, a module or a module's name, not {name!r:.60}.")
    text = os.fspath(name)
    is_a_file = text.endswith(".py") or not all(map(str.isidentifier, text.split(".")))
    return _load_file(user_path(text)) if is_a_file else _import(text)


def _import(name: str) -> Plugin:
    _search_in(Path.cwd())
    try:
        return _of_module(importlib.import_module(name))
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the plug-in itself imports something that is missing
        raise UserError(
            f"there is no plug-in {name}. Name a .py file, or a module that Python can import."
        ) from None


def _of_module(module: ModuleType) -> Plugin:
    file = getattr(module, "__file__", None)
    is_readable = file and Path(file).is_file()
    checksum = _checksum(Path(str(file)).read_bytes()) if is_readable else ""
    is_lone_file = is_readable and not module.__package__ and module.__name__ != "__main__"
    return Plugin(module, str(file) if is_lone_file else module.__name__, checksum)


def _load_file(path: Path) -> Plugin:
    if not path.is_file() or path.suffix != ".py":
        raise UserError(f"there is no plug-in at {path}. Name a .py file, or a module.")
    if not path.stem.isidentifier():
        raise UserError(f"settings cannot name the plug-in {path}. Rename it like my_idea.py.")
    path = path.absolute()
    source = path.read_bytes()
    known = _loaded.get(path.stem)
    if known and (known.origin, known.checksum) == (str(path), _checksum(source)):
        return known
    _check_name_is_free(path)
    _search_in(path.parent)  # it may import the files beside it
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec
    module = importlib.util.module_from_spec(spec)
    vars(module)["__nmt_plugin__"] = True
    sys.modules[path.stem] = module
    _execute(source, module)
    return Plugin(module, str(path), _checksum(source))


def _execute(source: bytes, module: ModuleType) -> None:
    # Python's cache of bytecode would miss an edit that keeps the file's size and second.
    exec(compile(source, str(module.__file__), "exec", dont_inherit=True), vars(module))


def _check_name_is_free(path: Path) -> None:
    other = sys.modules.get(path.stem)
    if other is None:
        is_taken = path.stem in sys.stdlib_module_names
    else:
        is_same_file = Path(getattr(other, "__file__", None) or "").resolve() == path.resolve()
        is_taken = not (is_same_file or hasattr(other, "__nmt_plugin__"))
    if is_taken:
        raise UserError(f"the plug-in {path} has the name of another module. Rename the file.")


def _search_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
