"""The sizes of the objects model's inputs and outputs. Needs no torch."""

from hag_model.core.storage import ASSETS

OBJECTS = ASSETS / "objects.safetensors"
TAPS, FEATURES = (6, 10), 768  # the backbone's blocks that it reads, and their channels
MAPS, PIXELS_PER_PATCH = 12, 8  # channels of colour and geometry, and their pixels along a patch
EMBEDDING = 24
SEEDS = 128  # masks that are drawn for one view
