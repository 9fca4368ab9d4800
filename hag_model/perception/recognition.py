"""How well words describe a close-up, by SigLIP 2. Each tower is loaded when it is first needed."""

from contextlib import suppress
from functools import cache, cached_property, lru_cache

import numpy as np

from hag_model.core.cache import cache_dir, digest
from hag_model.core.storage import atomic_write
from hag_model.media.image import resize
from hag_model.models.backbones import SIGLIP
from hag_model.runtime.networks import Recipe, SharedNetwork

_SIDE = 224
_SCALE, _BIAS = 112.67, -16.77  # the checkpoint's own, from a cosine to a logit
_PROMPTS = ("{}.", "this is a photo of a {}.")  # the second alone would drown a name in another language
_TOWERS = "hag_model.models.open_vocabulary"


class Recognizer:
    def __init__(self, device: str) -> None:
        self._device = device
        self.embed_name = lru_cache(1024)(self._embed_name)

    def embed_image(self, rgb: np.ndarray) -> np.ndarray:
        """A unit vector [768]."""
        return self._image_tower(resize(rgb, _SIDE, _SIDE)[None])[0]

    def _embed_name(self, name: str) -> np.ndarray:
        """A unit vector [768]. It is kept in the cache, so a name that was asked for before loads nothing."""
        texts = [prompt.format(name) for prompt in _PROMPTS]
        if (path := cache_dir() / "names" / f"{digest(SIGLIP, texts)}.npy").is_file():
            return np.load(path)
        from hag_model.models.prompts import siglip_words

        embedding = np.sum([self._text_tower(siglip_words(text))[0] for text in texts], axis=0)
        embedding /= np.linalg.norm(embedding)
        with suppress(OSError), atomic_write(path) as partial:
            np.save(partial, embedding)
        return embedding

    @cached_property
    def _image_tower(self) -> SharedNetwork:
        return SharedNetwork(Recipe(f"{_TOWERS}:SiglipImage", (_SIDE, _SIDE), SIGLIP), self._device)

    @cached_property
    def _text_tower(self) -> SharedNetwork:
        return SharedNetwork(Recipe(f"{_TOWERS}:SiglipText", (), SIGLIP), self._device)


@cache
def shared_recognizer(device: str) -> Recognizer:
    """One for the process. Its networks are large, and outlive a change of model."""
    return Recognizer(device)


def match_logits(image: np.ndarray, names: np.ndarray) -> np.ndarray:
    """The log-odds [...] that each of the embedded `names` [..., 768] describes the embedded image."""
    return _SCALE * (names @ image) + _BIAS
