"""Teaching as one call: from clips to a model that knows one more action, or to the reason why not."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hag_model.contact.footage import ClipNetworks
from hag_model.contact.pointing import Mark
from hag_model.core.errors import HagError
from hag_model.core.progress import OnProgress, announce, console, reporting
from hag_model.drawing.review import review_picture
from hag_model.media.sources import FrameSource
from hag_model.models.live.architecture import architecture_of, without_action
from hag_model.models.model_file import Action, ModelFile, read_model
from hag_model.runtime.grounder import Grounder
from hag_model.training.live.feature_store import FeatureStore
from hag_model.training.live.probes import TrainedProbe, encode_for_probes, train_probe
from hag_model.training.processes import processes, training_device
from hag_model.training.teach.checks import is_learned, why_not_saved
from hag_model.training.teach.dark_photos import DarkPhoto
from hag_model.training.teach.demonstrations import Demonstrated, UnusableClipError, study
from hag_model.training.teach.targets import TrainingTarget
from hag_model.training.teach.views import DARK_VIEWS, DarkViews, TargetViews

_VIEWS = 64  # for one clip; they grow with the square root of the number of clips
OnPicture = Callable[[Path, np.ndarray], None]  # a clip, and its review as uint8 RGB


def teach(
    clips: Sequence[FrameSource],
    action: Action,
    base: ModelFile | None = None,
    *,
    marks: Mapping[Path, Mark] = {},
    dark: Sequence[DarkPhoto] = (),
    device: str = "auto",
    seed: int = 0,
    on_picture: OnPicture = lambda clip, picture: None,
    on_progress: OnProgress | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> ModelFile:
    """`base`, or a new model, with `action`. `marks` correct clips, and the photos in `dark` must stay so.

    It raises `HagError` if no clip is usable or the result fails its check, and `CancelledError` once `cancelled()`.
    """
    with reporting(on_progress, cancelled):
        shown = find_parts(clips, marks, device, on_picture)
        motion = Counter(one.motion for one in shown).most_common(1)[0][0]
        targets, action = (
            [one.target for one in shown],
            action.model_copy(update={"motion": motion, "second_look": True}),
        )
        trained = learn(targets, action, base, dark, seed)
        announce("Checking")
        grounder = Grounder.load(trained.model, training_device())
        for one in shown:
            scene = one.target.scene.rgb
            on_picture(
                one.clip,
                review_picture(one.panels, scene, grounder.heatmaps(scene, [action.name])[action.name]),
            )
            if not is_learned(grounder, action.name, one.target):
                console.print(
                    f"{one.clip}: its part was not learned. Correct it with --box, or leave it out."
                )
            elif not one.target.later:
                console.print(
                    f"{one.clip}: not checked, as only the frame that it trained on shows its part."
                )
        if problem := why_not_saved(grounder, action.name, targets, dark, trained.false_alarms):
            raise HagError(f"{action.name} was not saved: {problem}")
    return trained.model


def find_parts(
    clips: Sequence[FrameSource], marks: Mapping[Path, Mark], device: str, on_picture: OnPicture
) -> list[Demonstrated]:
    """What each usable clip would teach. The others are named, with the reason."""
    processes(device)
    networks, shown = ClipNetworks(training_device()), []
    for clip in clips:
        try:
            shown.append(study(clip, networks, marks.get(clip.path)))
        except UnusableClipError as error:
            console.print(f"Skipped: {error}")
            if error.picture is not None:
                on_picture(clip.path, error.picture)
        else:
            console.print(shown[-1].summary)
            on_picture(clip.path, review_picture(shown[-1].panels))
    if not shown:
        raise HagError(
            "No clip shows a clear contact. Film the hand arriving and moving the part, or name the part with "
            "--point X,Y@SECONDS or --box L,T,R,B@SECONDS."
        )
    return shown


def learn(
    targets: Sequence[TrainingTarget],
    action: Action,
    base: ModelFile | None = None,
    dark: Sequence[DarkPhoto] = (),
    seed: int = 0,
) -> TrainedProbe:
    with TemporaryDirectory(prefix="hag-teach-") as folder:
        stores = [FeatureStore(Path(folder, "parts"), round(_VIEWS * len(targets) ** 0.5))]
        encode_for_probes(stores[0], TargetViews(targets), base, seed)
        if dark:
            stores.append(FeatureStore(Path(folder, "dark"), min(DARK_VIEWS * len(dark), 2 * len(stores[0]))))
            encode_for_probes(stores[1], DarkViews(dark), base, seed)
        return train_probe(stores, action, base, seed)


def read_base(name: str, action: Action, replace: bool) -> ModelFile:
    """The model to add `action` to, without it."""
    base = read_model(name)
    architecture_of(base.spec)  # refuses a HAG-Net
    known = next((one for one in base.spec.actions if one.name == action.name), None)
    if known and not (replace or known.replaceable):
        raise HagError(f"{name} already knows {action.name}. Choose another name, or pass --replace.")
    return without_action(base, action.name) if known else base
