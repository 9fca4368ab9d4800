"""Learning the visual words, from a fixed number of patches however many clips there are."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from hag_model.core.progress import track
from hag_model.core.storage import atomic_write
from hag_model.models.hagnet.attention import hand_masks
from hag_model.models.hagnet.settings import AttentionSettings
from hag_model.models.hagnet.vocabulary import Vocabulary
from hag_model.training.hagnet.clips import PreparedClip, entry
from hag_model.training.hagnet.config import HagNetConfig
from hag_model.training.hagnet.contacts import ClipContact
from hag_model.training.hagnet.features import Features
from hag_model.training.hagnet.negatives import everyday_pictures
from hag_model.training.processes import processes

_FRAMES, _PATCHES_A_FRAME = 512, 128


def learn_vocabulary(
    clips: Sequence[PreparedClip],
    contacts: Mapping[PreparedClip, ClipContact],
    features: Features,
    config: HagNetConfig,
) -> nn.Module:
    """From the touched parts of the clips that have a contact, and from around the hands in the others."""
    settings, seed = config.network.vocabulary, config.loop.seed
    if not settings:
        return nn.Identity()
    contacts = contacts if config.contacts and config.contacts.vocabulary else {}
    labelled = [clip.identity + (contacts[clip].folder.name if clip in contacts else "") for clip in clips]
    path = entry("vocabularies", labelled, features.identity, settings, seed).with_suffix(".safetensors")
    vocabulary = Vocabulary(features.channels, settings)

    def draw(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        clip = clips[int(rng.integers(len(clips)))]
        if clip in contacts:
            return contacts[clip].draw(rng, features)
        frame = int(rng.integers(len(clip)))
        maps = features.of([clip.frame(frame)])[0]
        return maps, hand_masks(torch.tensor(clip.boxes[frame]), maps.shape[-1], AttentionSettings())

    with processes().main_process_first():
        if not path.is_file():
            rng, patches, nearness = np.random.default_rng(seed), [], []
            for _ in track(range(min(_FRAMES, 16 * len(clips))), "Learning visual words"):
                maps, mask = draw(rng)
                places = rng.choice(mask.numel(), _PATCHES_A_FRAME, replace=False)
                patches.append(maps.flatten(1).T[places])
                nearness.append(mask.flatten()[places])
            if config.score and contacts:  # so that what affords nothing has words of its own
                pictures, set_aside = everyday_pictures(config.score.part_embedding)
                patches.append(pictures[~set_aside].movedim(1, -1).flatten(0, 2))
                nearness.append(torch.zeros(len(patches[-1])))
            vocabulary.learn(torch.cat(patches), torch.cat(nearness), torch.Generator().manual_seed(seed))
            with atomic_write(path) as partial:
                save_file(vocabulary.state_dict(), partial)
    vocabulary.load_state_dict(load_file(path))
    return vocabulary
