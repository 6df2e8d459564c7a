"""Copy the renderer and write `run.json`, never over a file that is the user's.

A receipt in the copied library holds a hash of each file as written, and the manifest holds its
own. Those tell our files from edited ones, and both from files that only share a name.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any

from .renderer.dashboard_lib.core import own_files
from .renderer.dashboard_lib.core.failure import Failure
from .renderer.dashboard_lib.core.output import to_json
from .renderer.dashboard_lib.files.streams import open_stored, read_text
from .renderer.dashboard_lib.runs.manifest_file import CHECKSUM, checksum, is_edited, is_manifest

_RENDERER = Path(__file__).resolve().parent / "renderer"
_RECEIPT = f"{own_files.LIBRARY}/installed.json"

Receipt = dict[str, list[str]]


@dataclass
class Installation:
    directory: Path
    notices: list[str] = field(default_factory=list)
    kept_manifest: bool = False


def install(
    manifest: dict[str, Any], root: Path, out: Path | None = None, *, force: bool = False
) -> Installation:
    done = _choose_directory(out or root)
    if done.directory != root:
        manifest = {"run_id": manifest["run_id"], "root": _way_to(root, done.directory)} | manifest
    try:
        _write_manifest(manifest, done, force)
        _copy_renderer(done, force)
    except OSError as error:
        raise Failure(
            f"Cannot write to {done.directory}: {error.strerror}. Put the dashboard elsewhere with "
            f"`rollout-dash detect {root} --out DIR`, or run `rollout-dash serve {root}`, "
            "which writes nothing."
        ) from None
    return done


def _choose_directory(wanted: Path) -> Installation:
    fallback = wanted / own_files.FALLBACK_DIRECTORY
    taken = _foreign_names(wanted)
    if not taken:
        is_in_fallback = _read_receipt(fallback) and not is_manifest(wanted / own_files.MANIFEST)
        return Installation(fallback if is_in_fallback else wanted)
    if _foreign_names(fallback) or fallback.is_symlink():
        raise Failure(f"{wanted} has another {taken[0]}. Choose a directory with --out.")
    notice = f"Left your {', '.join(taken)} alone, and put the dashboard in {fallback.name}/."
    return Installation(fallback, [notice])


def _foreign_names(directory: Path) -> list[str]:
    receipt = _read_receipt(directory)
    ours = {name.partition("/")[0] for name in receipt}
    if is_manifest(directory / own_files.MANIFEST):
        ours.add(own_files.MANIFEST)
    with contextlib.suppress(OSError):  # as a copy that was killed at its start leaves it
        if all(file.name.endswith(".part") for file in (directory / own_files.LIBRARY).iterdir()):
            ours.add(own_files.LIBRARY)
    names = own_files.MANIFEST, *own_files.COPIED_FILES, own_files.LIBRARY
    return [name for name in names if name not in ours and os.path.lexists(directory / name)]


def _way_to(root: Path, directory: Path) -> str:
    """Relative when the dashboard is inside the run, so that the two can move together."""
    if directory.is_relative_to(root):
        return Path(os.path.relpath(root, directory)).as_posix()
    return str(root)


def _write_manifest(manifest: dict[str, Any], done: Installation, force: bool) -> None:
    path, plain = done.directory / own_files.MANIFEST, json.loads(to_json(manifest))
    hand_written = done.directory.parent / own_files.MANIFEST
    if os.path.lexists(path):
        if is_edited(path) and not _make_way(path, done, force):
            done.kept_manifest = True
            return
    elif manifest.get("root") == ".." and is_manifest(hand_written) and is_edited(hand_written):
        done.notices.append(f"{hand_written} is not used by this dashboard. Edit {path} instead.")
    _write(path, (to_json(plain | {CHECKSUM: checksum(plain)}, indent=2) + "\n").encode())


def _copy_renderer(done: Installation, force: bool) -> None:
    library = (_RENDERER / own_files.LIBRARY).rglob("*")
    files = [f for f in library if f.is_file() and "__pycache__" not in f.parts]
    files += [
        _RENDERER / name for name in reversed(own_files.COPIED_FILES) if (_RENDERER / name).exists()
    ]
    contents = {file.relative_to(_RENDERER).as_posix(): file.read_bytes() for file in files}
    before = _read_receipt(done.directory)
    after = {name: [_hash(content)] for name, content in contents.items()}
    # Until the copy is whole, a file of either release is ours: the process may be killed.
    either = {name: before.get(name, []) + after.get(name, []) for name in before | after}
    if before != after:
        _write(done.directory / _RECEIPT, json.dumps(either).encode())
    folders = {(done.directory / name).parent for name in either}
    places = {folder: _real_place(folder, done.directory) for folder in folders}
    for name, hashes in either.items():
        path = done.directory / name
        if not _is_inside(places[path.parent], path.name):
            continue
        found = _hash_of(path)
        if name not in contents:
            if found in hashes:
                path.unlink()
        elif found != after[name][0] and (
            found is None or found in hashes or _make_way(path, done, force)
        ):
            _write(path, contents[name])
    if before != after:
        _write(done.directory / _RECEIPT, json.dumps(after, indent=0).encode())


def _real_place(folder: Path, directory: Path) -> Path:
    return Path(os.path.relpath(os.path.realpath(folder), os.path.realpath(directory)))


def _is_inside(folder: Path, name: str) -> bool:
    """A receipt may have come with a run that somebody sent, and so is not trusted."""
    return folder.parts[:1] == (own_files.LIBRARY,) or (
        not folder.parts and name in own_files.COPIED_FILES
    )


def _make_way(path: Path, done: Installation, force: bool) -> bool:
    """Whether an edited file may be replaced. If so, it has been backed up."""
    name = path.relative_to(done.directory).as_posix()
    if not force:
        done.notices.append(f"Kept your edited {name}. --force replaces it, with a backup.")
        return False
    backups = (path.with_name(f"{path.name}.bak{n or ''}") for n in itertools.count())
    backup = next(candidate for candidate in backups if not os.path.lexists(candidate))
    path.rename(backup)
    done.notices.append(f"Replaced your edited {name}. It is kept as {backup.name}.")
    return True


def _read_receipt(directory: Path) -> Receipt:
    if (directory / own_files.LIBRARY).is_symlink():
        return {}
    try:
        receipt = json.loads(read_text(directory / _RECEIPT))
        return {str(name): list(map(str, hashes)) for name, hashes in receipt.items()}
    except Exception:
        return {}


def _hash(content: bytes) -> str:
    return blake2b(content, digest_size=8).hexdigest()


def _hash_of(path: Path) -> str | None:
    try:
        with open_stored(path) as stream:
            return _hash(stream.read())
    except Exception:
        return "unreadable" if os.path.lexists(path) else None


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        partial.unlink(missing_ok=True)
        with partial.open("xb") as file:
            file.write(content)
        os.replace(partial, path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
