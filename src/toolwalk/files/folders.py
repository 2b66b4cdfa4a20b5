"""The data files in a folder."""

from pathlib import Path

from toolwalk.records import InputError


def kind_of(path: Path) -> str:
    """The extension in lower case, ignoring `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def files_at(path: Path, kinds: tuple[str, ...]) -> list[Path]:
    """`path` itself, or the visible files of these kinds under it, in the order of their names."""
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if kind_of(file) in kinds
        and file.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(path).parts)
    ]
    if not found:
        raise InputError(f"{path}: the folder has no {', '.join(kinds)} file")
    return found
