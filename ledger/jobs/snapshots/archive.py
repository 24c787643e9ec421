"""A snapshot as one zip: packing it reproducibly, and unpacking one that a stranger made."""

import shutil
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from tempfile import TemporaryDirectory

from ledger.base import limits
from ledger.base.errors import BadInput, LedgerError, VerificationFailed
from ledger.jobs.snapshots import cover

_UNIX = 3  # as a zip names the system that made it
_ENCRYPTED = 0x1
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others inflate without a bound
_BLOCK = 4096  # what even an empty file may take on disk
_UNPACK_IT = "If you trust it, unpack it yourself and give the folder"

Members = dict[PurePosixPath, zipfile.ZipInfo]


def is_named_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not path.is_dir()


def is_zip(path: Path) -> bool:
    """A download may have lost its suffix, or the end by which a zip is known."""
    return is_named_zip(path) or (path.is_file() and zipfile.is_zipfile(path))


def pack(folder: Path, path: Path) -> None:
    """The bytes depend on no clock, user or system: only on the files, and on zlib."""
    names = [file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()]
    with zipfile.ZipFile(path, "w") as archive:
        for name in sorted(names):
            member = zipfile.ZipInfo(name)  # dated 1 January 1980
            member.create_system = _UNIX
            member.external_attr = (stat.S_IFREG | 0o644) << 16
            member.compress_type = zipfile.ZIP_DEFLATED
            member.file_size = (folder / name).stat().st_size  # which decides on Zip64
            with (folder / name).open("rb") as source, archive.open(member, "w") as target:
                shutil.copyfileobj(source, target, limits.MIB)


def names_in(path: Path) -> set[str]:
    """The files and folders at the top of the snapshot in a zip."""
    with _opened(path) as archive:
        return {name.parts[0] for name in _snapshot_in(path, archive)}


@contextmanager
def as_folder(path: Path, wanted: Callable[[str], bool]) -> Iterator[Path]:
    """A snapshot's own folder, or a temporary one with the `wanted` files and folders of its zip.

    Raises BadInput for a zip that is unsafe or no snapshot, and VerificationFailed for damage.
    """
    if not is_zip(path):
        yield path
        return
    with TemporaryDirectory() as name:
        folder = Path(name).resolve()
        with _opened(path) as archive:
            members = _snapshot_in(path, archive)
            _unpack(path, archive, {n: m for n, m in members.items() if wanted(n.parts[0])}, folder)
        try:
            yield folder
        except LedgerError as error:  # whose reader knows the zip, and not this folder
            error.args = tuple(str(part).replace(str(folder), str(path)) for part in error.args)
            raise


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise BadInput(f"{path}: there is no such file")
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise VerificationFailed(
            f"{path} is not a sound zip ({str(error) or 'it ends too soon'}). "
            "If its download was cut short, get it again"
        ) from None


def _snapshot_in(path: Path, archive: zipfile.ZipFile) -> Members:
    """Its files, by their names below the folder that holds the manifest."""
    members = _files_in(path, archive)
    tops = {name.parent for name in members if name.name in (cover.MANIFEST, cover.SIGNATURE)}
    if not tops:
        raise BadInput(f"{path} is not a snapshot: it has no {cover.MANIFEST}")
    top = min(tops, key=lambda folder: (len(folder.parts), folder))
    for name in members:
        if not name.parent.is_relative_to(top):
            raise VerificationFailed(f"{path}: {str(name)!r} is not part of the snapshot")
    return {name.relative_to(top): member for name, member in members.items()}


def _files_in(path: Path, archive: zipfile.ZipFile) -> Members:
    """Less what a file manager adds: hidden files, and the folder __MACOSX."""
    members: Members = {}
    seen = set()
    for member in archive.infolist():
        written = member.filename.replace("\\", "/")  # as Windows PowerShell writes them
        name = PurePosixPath(written)
        is_link = stat.S_ISLNK(member.external_attr >> 16)
        if is_link or name.is_absolute() or PureWindowsPath(written).drive or ".." in name.parts:
            raise BadInput(f"{path} is unsafe to unpack: {written!r} may lead out of its folder")
        if written.endswith("/") or name.name[:1] in ("", ".") or "__MACOSX" in name.parts:
            continue
        # Two files that some file system takes for one: we could check one, and a reader get
        # the other.
        if (folded := unicodedata.normalize("NFC", str(name)).casefold()) in seen:
            raise BadInput(f"{path} is unsafe to unpack: it holds {written!r} twice")
        seen.add(folded)
        members[name] = member
    for name in members:
        if clash := next((folder for folder in name.parents if folder in members), None):
            raise BadInput(f"{path} is unsafe to unpack: {str(clash)!r} is a file and a folder")
    return members


def _unpack(path: Path, archive: zipfile.ZipFile, members: Members, folder: Path) -> None:
    """zipfile reads no more of a member than the size that it declares."""
    size = sum(max(member.file_size, _BLOCK) for member in members.values())
    if size > max(limits.DOCUMENT, limits.ZIP_RATIO * path.stat().st_size):
        raise BadInput(
            f"{path} would unpack to {size:,} bytes, over {limits.ZIP_RATIO} times its own size, "
            f"as a zip bomb does. {_UNPACK_IT}"
        )
    for name, member in members.items():
        if member.flag_bits & _ENCRYPTED or member.compress_type not in _METHODS:
            raise BadInput(
                f"{path}: {str(name)!r} is encrypted, or compressed by another method than "
                f"Deflate. {_UNPACK_IT}"
            )
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member) as source, (folder / name).open("wb") as target:
            shutil.copyfileobj(source, target, limits.MIB)
