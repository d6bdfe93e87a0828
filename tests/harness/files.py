"""Comparing files and folders."""

import hashlib


def files_in(folder, skip=None):
    """Every file, link and folder below, with its mode and content."""

    def content(path):
        return path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()

    paths = (path for path in folder.rglob("*") if skip not in path.parts)
    return {path: (path.lstat().st_mode, content(path)) for path in paths}


def sha256(data):
    return hashlib.sha256(data if isinstance(data, bytes) else data.encode()).hexdigest()
