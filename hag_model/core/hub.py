"""Pretrained models, from the Hugging Face hub at a pinned revision or from a folder that the user names."""

import os
from dataclasses import dataclass
from pathlib import Path

from hag_model.core.errors import PretrainedUnavailableError


@dataclass(frozen=True)
class Pretrained:
    repository: str
    revision: str
    files: tuple[str, ...] = ("config.json", "model.safetensors")

    @property
    def name(self) -> str:
        return self.repository.partition("/")[2]

    def folder(self) -> Path:
        """The folder with its files: under `HAG_BACKBONES` if set, else in the hub's cache, else downloaded."""
        if root := os.environ.get("HAG_BACKBONES"):
            for path in (Path(root, self.name, file) for file in self.files):
                if not path.is_file():
                    raise PretrainedUnavailableError(f"HAG_BACKBONES lacks {path}. {self._cure(root)}")
            return Path(root, self.name)
        from huggingface_hub import hf_hub_download

        try:  # at a pinned revision, a cached file is returned without a connection
            paths = [hf_hub_download(self.repository, file, revision=self.revision) for file in self.files]
        except Exception as error:  # the hub's client passes on the errors of its HTTP library
            raise PretrainedUnavailableError(
                f"{self.name} is not cached and could not be downloaded ({type(error).__name__}). "
                f"{self._cure('DIR')} Then set HAG_BACKBONES=DIR here."
            ) from error
        return Path(paths[0]).parent

    def _cure(self, root: str) -> str:
        return (
            f"On a machine with a network, run `hf download {self.repository} {' '.join(self.files)} "
            f"--revision {self.revision} --local-dir {root}/{self.name}`."
        )


def require(*needed: Pretrained) -> None:
    """Fetch them all, or name every one that is missing."""
    missing = []
    for pretrained in dict.fromkeys(needed):
        try:
            pretrained.folder()
        except PretrainedUnavailableError as error:
            missing.append(str(error))
    if missing:
        raise PretrainedUnavailableError("\n".join(missing))
