"""A pretrained model's files, from the Hugging Face hub or from a folder that holds a copy."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from sszsl import cache
from sszsl.encoders.adapter import Adapter
from sszsl.encoders.hub import prepare_hub

WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.model"
HEAD_WIDTH, EPSILON = 64, 1e-6  # of SigLIP's attention heads and layer norms


@dataclass(frozen=True)
class Checkpoint:
    """One revision of a hub repository, and the SHA-256 of its weights. Nothing is fetched before it is needed."""

    repository: str
    revision: str
    sha256: str
    folder: Path | None = None
    adapter: Adapter | None = None

    def file(self, name: str) -> Path:
        if self.folder is not None:
            if not (self.folder / name).is_file():
                raise FileNotFoundError(f"{self.folder} has no {name}. Fill it with: {self._command(self.folder)}")
            return self.folder / name
        from huggingface_hub import hf_hub_download

        prepare_hub()
        try:
            return Path(hf_hub_download(self.repository, name, revision=self.revision))
        except Exception as error:  # The hub's client passes on its HTTP library's exceptions.
            raise OSError(
                f"{name} of {self.repository} is not on this machine, and the download failed ({type(error).__name__})."
                f" Connect to the internet and try again. Or run `{self._command('FOLDER')}` on a machine that is "
                "online, copy FOLDER here, and pass it as model= or --model."
            ) from error

    def downloaded(self) -> str | None:
        """The weights' path in the hub's cache."""
        from huggingface_hub import try_to_load_from_cache

        path = try_to_load_from_cache(self.repository, WEIGHTS, revision=self.revision)
        return path if isinstance(path, str) else None

    def verify(self) -> None:
        """Refuses other weights, which would not match the label vectors. An unchanged file is read only once."""
        path = self.file(WEIGHTS).resolve()
        status = path.stat()
        state = repr((self.sha256, path, status.st_size, status.st_mtime_ns))
        marker = f"verified-{hashlib.sha256(state.encode()).hexdigest()[:24]}"
        if (cache.folder() / marker).exists():
            return
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        if digest.hexdigest() != self.sha256:
            raise ValueError(f"{path} is damaged, or is not the weights of {self.repository}. Download it again.")
        cache.store(marker, b"")

    def tensor(self, name: str) -> NDArray[np.float32]:
        # Opening the file for each tensor unmaps the pages of the last, which keeps resident memory low.
        with safe_open(self.file(WEIGHTS), "np") as file:
            tensor = np.asarray(file.get_tensor(name), np.float32)
        return self.adapter.apply(name, tensor) if self.adapter else tensor

    def rows(self, name: str, indices: Iterable[int]) -> NDArray[np.float32]:
        with safe_open(self.file(WEIGHTS), "np") as file:
            table = file.get_slice(name)
            return np.concatenate([table[index : index + 1] for index in indices], dtype=np.float32)

    def names(self, tower: str) -> list[str]:
        with safe_open(self.file(WEIGHTS), "np") as file:
            names = file.keys()
        return [name for name in names if name.startswith(tower)]

    def depth(self, tower: str) -> int:
        return sum(name.endswith("layer_norm1.bias") for name in self.names(tower))

    def _command(self, folder: object) -> str:
        return f"hf download {self.repository} {WEIGHTS} {TOKENIZER} --revision {self.revision} --local-dir {folder}"
