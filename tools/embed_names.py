"""Embed hag_model/assets/names.txt and the colours, after a change to either: python -m tools.embed_names"""

import numpy as np
from safetensors.numpy import save_file

from hag_model.perception.recognition import Recognizer
from hag_model.selection.vocabulary import COLOURS, EMBEDDINGS, everyday_names

_COLOURED = ("object", "mug", "box", "bottle", "tool", "toy")


def main() -> None:
    embed = Recognizer("cpu").embed_name
    names = [embed(name) for name in everyday_names()]
    colours = [np.mean([embed(f"{colour} {thing}") for thing in _COLOURED], axis=0) for colour in COLOURS]
    save_file({"names": np.array(names, np.float16), "colours": np.array(colours, np.float16)}, EMBEDDINGS)


if __name__ == "__main__":
    main()
