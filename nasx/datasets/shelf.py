"""Finding a task's published files: in the user's folder, in the cache, or by download."""

import pickle
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import pooch
from filelock import FileLock
from rich.console import Console
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

from nasx.core.errors import NasxError
from nasx.core.files import cache_folder, staged
from nasx.data.settings import SourceSettings

NAS_BENCH_360 = "https://pde-xd.s3.amazonaws.com"
_NAS_BENCH_360_DRIVE = "https://drive.google.com/drive/folders/1OOp6UrCiP79mTIkCrUdjjHWDo8K0bJUw"
_UNREADABLE = (
    OSError,
    EOFError,
    ValueError,
    LookupError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    pickle.PickleError,
)


class Shelf:
    """While it is entered, a failure to read becomes a message about the file that was last asked for.

    The user's folder is only ever read. Downloads, unpacked archives and generated data go to the cache.
    """

    def __init__(self, task: str, settings: SourceSettings, console: Console) -> None:
        self.task, self.settings, self.console, self.cache = task, settings, console, cache_folder() / "data"
        self._reading: tuple[Path, str] | None = None
        if settings.folder and not settings.folder.is_dir():
            raise NasxError(f"There is no data folder {settings.folder}.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._reading and isinstance(error, _UNREADABLE):
            path, url = self._reading
            cause = (
                error if isinstance(error, NasxError) else f"It is cut short, or not the published file ({error!r})."
            )
            name = url.rpartition("/")[2] if _is_direct(url) else path.name
            raise NasxError(f"Cannot use {path}. {cause} Delete it. {self._advice(name, url)}") from None

    def find(self, name: str) -> Path | None:
        """A file or a folder of this name, at most three folders down."""
        for root in filter(None, (self.settings.folder, self.cache)):
            for depth in range(4):
                for path in sorted(root.glob("[!.]*/" * depth + name)):
                    return path
        return None

    def file(self, url: str, name: str | None = None) -> Path:
        """The file at `url`. With a `name`, `url` is only a page from which a person can fetch it."""
        self._reading, name = None, name or url.rpartition("/")[2]
        path = self.find(name) or self._download(url, name)
        self._reading = path, url
        if path.is_file() and _is_web_page(path):
            raise NasxError("It is a web page, not data.")
        return path

    def unpacked(self, url: str, member: str) -> Path:
        """A file or folder from the archive at `url`, which is not needed if that is there already."""
        if (path := self.find(member)) is None:
            archive = self.file(url)
            target = self.cache / f"{archive.name}.unpacked"
            self.console.print(f"Unpacking {archive} into {self.cache}", markup=False)
            with self.locked(target.name), staged(target) as draft:
                if not target.exists():
                    options: dict[str, Any] = {} if archive.suffix == ".zip" else {"filter": "data"}
                    shutil.unpack_archive(archive, draft, **options)
            path = next(target.rglob(member), None)
        if path is None:
            raise NasxError(f"It has no {member}.")
        self._reading = self._reading or (path, url)
        return path

    def locked(self, name: str) -> FileLock:
        """Other workers may want the same file at the same time."""
        self.cache.mkdir(parents=True, exist_ok=True)
        return FileLock(self.cache / f".{name}.lock")

    def _download(self, url: str, name: str) -> Path:
        if not _is_direct(url):
            raise NasxError(f"The task {self.task} needs {name}, which has no direct link. {self._advice(name, url)}")
        columns = *Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn()
        with self.locked(name), Progress(*columns, console=self.console) as progress:
            if (path := self.cache / name).exists():
                return path
            try:
                with staged(path) as draft:
                    pooch.HTTPDownloader(_Bar(progress, name), 2**20, timeout=30)(url, draft, None)
                    if _is_web_page(draft):
                        raise OSError("the link gave a web page, not data")
            except OSError as error:
                raise NasxError(f"Cannot download {name}: {error}. {self._advice(name, url)}") from None
        return path

    def _advice(self, name: str, url: str) -> str:
        mirror = f" or {_NAS_BENCH_360_DRIVE}" * url.startswith(NAS_BENCH_360)
        place = self.settings.folder or f"{self.cache}, or in a folder that you name with --data"
        return f"Fetch {name} from {url}{mirror}, and put it in {place}."


class _Bar:
    """The progress bar that pooch expects."""

    total = 0

    def __init__(self, progress: Progress, name: str) -> None:
        self._progress, self._task = progress, progress.add_task(name)

    def update(self, count: int) -> None:
        self._progress.update(self._task, total=self.total or None, advance=count)

    def reset(self) -> None:
        self._progress.update(self._task, completed=0)

    def close(self) -> None:
        self._progress.refresh()


def _is_direct(url: str) -> bool:
    return "." in url.rpartition("/")[2] and not url.endswith(".php")


def _is_web_page(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(512).lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml", b"<head"))


def identity(*paths: Path) -> str:
    """Published files are told apart by their names and sizes."""
    return repr([(path.name, path.stat().st_size) for path in paths])
