"""The container image, without a container engine: its root file system, entered with chroot. That needs root."""
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from .processes import run
from .replica import ROOT, bellows_binary


def _entry_point() -> list[str]:
    argument, = re.findall(r"^ENTRYPOINT (.+)$", (ROOT / "Containerfile").read_text(), re.MULTILINE)
    return list(json.loads(argument))


class Image:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._root = folder / "image"
        run([ROOT / "scripts/image-root", bellows_binary(), self._root])

    def command(self, files: dict[str, str], user: str) -> list[str]:
        """Runs the entry point in a new container, which also has these files. Arguments may follow."""
        root = Path(tempfile.mkdtemp(dir=self._folder)) / "root"
        shutil.copytree(self._root, root, symlinks=True, copy_function=os.link)
        for name, text in files.items():
            path = root / name.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return ["chroot", f"--userspec={user}", "--groups=", str(root), *_entry_point()]
