"""Text as OWL-ViT and SigLIP 2 take it. Needs no torch."""

from functools import cache

import numpy as np
from safetensors import safe_open
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from hag_model.models.backbones import OWL_VIT, SIGLIP

_OWL_LENGTH, _SIGLIP_LENGTH = 16, 64  # tokens, as each was trained
_CLIP_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"


def owl_tokens(text: str) -> np.ndarray:
    """int64 [1, 16]."""
    tokenizer = _clip_tokenizer()
    start, end = (tokenizer.token_to_id(name) for name in ("<|startoftext|>", "<|endoftext|>"))
    ids = [start, *tokenizer.encode(text).ids[: _OWL_LENGTH - 2], end]
    return np.array([ids + [0] * (_OWL_LENGTH - len(ids))], np.int64)


def siglip_words(text: str) -> np.ndarray:
    """float32 [1, 64, 768]: each token's embedding, read from the weights' file."""
    with safe_open(SIGLIP.folder() / "model.safetensors", framework="numpy") as file:
        table = file.get_slice("text_model.embeddings.token_embedding.weight")
        return np.array(
            [[table[token : token + 1][0] for token in _siglip_tokenizer().encode(text.lower()).ids]],
            np.float32,
        )


@cache
def _clip_tokenizer() -> Tokenizer:
    folder = OWL_VIT.folder()
    tokenizer = Tokenizer(
        models.BPE.from_file(
            str(folder / "vocab.json"), str(folder / "merges.txt"), end_of_word_suffix="</w>"
        )
    )
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    words = pre_tokenizers.Split(Regex(_CLIP_WORDS), behavior="removed", invert=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [words, pre_tokenizers.ByteLevel(add_prefix_space=False)]
    )
    return tokenizer


@cache
def _siglip_tokenizer() -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(SIGLIP.folder() / "tokenizer.json"))
    tokenizer.enable_truncation(_SIGLIP_LENGTH)
    tokenizer.enable_padding(length=_SIGLIP_LENGTH, pad_id=tokenizer.token_to_id("<pad>"), pad_token="<pad>")
    return tokenizer
