"""Recordings, as rosbags writes them and as real robots did."""

import json
import shutil
import tracemalloc

import numpy as np
import pytest
import zstandard
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from hag_model import HagError
from hag_model.media.bags import Bag, BagTopics
from hag_model.media.depth import depth_in_steps

KINDS = ["mcap", "sqlite3", "ros1"]


def write_bag(path, kind, frames, intrinsics, cameras=("cam",), depth_lag=0.0, compression=None):
    """`frames` are (RGB, uint16 depth) at 10 Hz. Gives the bag's path."""
    store = get_typestore(Stores.ROS1_NOETIC if kind == "ros1" else Stores.ROS2_JAZZY)
    make = {
        name.rpartition("/")[2]: store.types[name]
        for name in store.types
        if name.startswith(("sensor_msgs", "std_msgs/msg/Header", "builtin"))
    }

    def header(camera, nanoseconds):
        return make["Header"](
            *[0] * (kind == "ros1"), make["Time"](*divmod(nanoseconds, 10**9)), f"{camera}_optical"
        )

    def image(head, pixels, encoding):
        return make["Image"](
            head, *pixels.shape[:2], encoding, 0, pixels[0].nbytes, pixels.view(np.uint8).ravel()
        )

    messages = []
    for number, (rgb, depth) in enumerate(frames):
        for camera in cameras:
            head = header(camera, stamp := 10**12 + number * 10**8)
            matrices = (np.zeros(5), intrinsics.matrix.ravel(), np.eye(3).ravel(), np.zeros(12))
            info = make["CameraInfo"](
                head,
                *rgb.shape[:2],
                "plumb_bob",
                *matrices,
                0,
                0,
                make["RegionOfInterest"](0, 0, 0, 0, False),
            )
            messages += [
                (stamp, f"/{camera}/color/camera_info", info),
                (stamp, f"/{camera}/color/image_raw", image(head, rgb, "rgb8")),
                (stamp + round(depth_lag * 1e9), f"/{camera}/aligned/image_raw", image(head, depth, "16UC1")),
            ]
    path, connections = path.with_suffix(".bag" if kind == "ros1" else ""), {}
    writer = (
        rosbag1.Writer(path)
        if kind == "ros1"
        else rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[kind.upper()])
    )
    if compression and kind == "ros1":
        writer.set_compression(rosbag1.Writer.CompressionFormat.LZ4)
    elif compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    serialize = store.serialize_ros1 if kind == "ros1" else store.serialize_cdr
    with writer:
        for time, topic, message in sorted(messages, key=lambda item: item[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
            writer.write(connections[topic], time, serialize(message, message.__msgtype__))
    return path


def numbered(count, size=(120, 160)):
    return [
        (np.full((*size, 3), number % 256, np.uint8), np.full(size, 500 + number, np.uint16))
        for number in range(count)
    ]


@pytest.fixture(scope="module")
def lens(scene):
    return scene.intrinsics.resized(160, 120)


@pytest.mark.parametrize("kind", KINDS)
def test_hag_ground_finds_the_topics_and_gives_the_pose_that_files_give(hag, scene, tmp_path, kind):
    bag = write_bag(tmp_path / "run", kind, [(scene.rgb, depth_in_steps(scene.depth))] * 5, scene.intrinsics)
    lines = [json.loads(line) for line in hag("ground", bag, "--action", "grasp", "--json")[1].splitlines()]
    camera = ("--depth", scene.folder / "depth.png", "--intrinsics", scene.folder / "camera.yaml")
    plain = json.loads(hag("ground", scene.folder / "color.png", "--action", "grasp", *camera, "--json")[1])
    assert [line["image"].rpartition("=")[2] for line in lines] == ["0.000", "0.200", "0.400"]
    assert lines[0]["candidates"][0]["position"] == pytest.approx(
        plain["candidates"][0]["position"], abs=1e-5
    )


@pytest.mark.parametrize("lag", [0, 0.35, -0.35])
def test_each_colour_image_gets_its_own_depth(tmp_path, lens, lag):
    frames = list(Bag(write_bag(tmp_path / "run", "mcap", numbered(30), lens, depth_lag=lag)).frames())
    assert [(frame.rgb[0, 0, 0], frame.depth[0, 0] - 500) for frame in frames] == [(n, n) for n in range(30)]


def test_several_cameras_are_listed_to_choose_from(hag, tmp_path, lens):
    bag = write_bag(tmp_path / "run", "mcap", numbered(2), lens, cameras=("left", "right"))
    status, _, err = hag("ground", bag, "--action", "grasp")
    assert status == 1 and "--image-topic with one of: /left/color/image_raw, /right/color/image_raw" in err
    chosen = Bag(bag, BagTopics("right/color/image_raw")).topics
    assert chosen == BagTopics(
        "/right/color/image_raw", "/right/aligned/image_raw", "/right/color/camera_info"
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("has_metadata", [True, False])
def test_a_cut_off_bag_gives_what_it_holds(capsys, tmp_path, lens, kind, has_metadata):
    bag = write_bag(tmp_path / "run", kind, numbered(100), lens)
    file = bag if kind == "ros1" else next(path for path in bag.iterdir() if path.suffix != ".yaml")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    if not has_metadata:
        (bag / "metadata.yaml").unlink(missing_ok=True) if kind != "ros1" else None
    numbers = [frame.rgb[0, 0, 0] for frame in Bag(bag).frames() if frame.depth is not None]
    assert 40 <= len(numbers) <= 60 and numbers == list(range(len(numbers)))
    assert " lost" in capsys.readouterr().err


def storage_of(bag):
    return next(path for path in bag.iterdir() if path.suffix != ".yaml") if bag.is_dir() else bag


def noisy(count):
    """Frames that do not compress, each with its number in its first pixel."""
    rng = np.random.default_rng(0)
    frames = [(rng.integers(256, size=rgb.shape, dtype=np.uint8), depth) for rgb, depth in numbered(count)]
    for number, (rgb, _) in enumerate(frames):
        rgb[0, 0] = number
    return frames


@pytest.mark.parametrize(
    ("kind", "compression"),
    [("mcap", None), ("mcap", "STORAGE"), ("ros1", None), ("ros1", "LZ4"), ("sqlite3", None)],
)
@pytest.mark.parametrize("has_index", [True, False])
def test_damage_in_the_middle_costs_the_frames_there_and_is_named(
    capsys, tmp_path, lens, kind, compression, has_index
):
    bag = write_bag(tmp_path / "run", kind, noisy(120), lens, compression=compression)
    data = bytearray(storage_of(bag).read_bytes())
    marks = {"STORAGE": b"zstd", "LZ4": b"compression=", None: b"cam_optical"}
    at = data.index(marks[compression], len(data) // 2) - 2048
    data[at : at + 4096] = bytes(4096)
    storage_of(bag).write_bytes(data if has_index else data[:-40])
    numbers = [int(frame.rgb[0, 0, 0]) for frame in Bag(bag).frames()]
    assert 85 <= len(numbers) <= 120 and numbers == sorted(set(numbers)) and numbers[-1] >= 118
    assert " lost" in capsys.readouterr().err


def test_a_whole_bag_gives_no_warning_and_a_broken_image_gives_one(capsys, tmp_path, lens):
    bag = write_bag(tmp_path / "run", "mcap", numbered(5), lens)
    assert len(list(Bag(bag).frames())) == 5 and not capsys.readouterr().err
    head, _, tail = storage_of(bag).read_bytes().rpartition(b"rgb8")
    storage_of(bag).write_bytes(head + b"what" + tail)
    assert len(list(Bag(bag).frames())) == 4 and "1 images cannot be decoded" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["mcap", "sqlite3"])
@pytest.mark.parametrize("case", ["killed", "lone", "cut short", "by message"])
def test_compressed_bags_with_no_metadata_are_read(hag, tmp_path, lens, kind, case):
    bag = write_bag(
        tmp_path / "run", kind, noisy(20), lens, compression="MESSAGE" if case == "by message" else None
    )
    (bag / "metadata.yaml").unlink()
    file, counts = storage_of(bag), [20]
    packed = zstandard.compress(file.read_bytes())
    if case == "killed":  # two files are compressed, and the third half way
        for number, content in enumerate((packed, packed, packed[:999])):
            (bag / f"run_{number}{file.suffix}.zstd").write_bytes(content)
        file.rename(bag / f"run_2{file.suffix}")
        counts = [60]
    elif case != "by message":
        bag, counts = tmp_path / f"run{file.suffix}.zstd", [20] if case == "lone" else range(8, 13)
        bag.write_bytes(packed if case == "lone" else packed[: len(packed) * 6 // 10])
    assert sum(frame.depth is not None for frame in Bag(bag).frames()) in counts
    assert hag("ground", bag, "--action", "grasp", "--fps", 0.1)[0] == 0


@pytest.mark.parametrize("name", ["run.bag", "run.mcap", "run.db3"])
@pytest.mark.parametrize("content", [b"", b"not a bag at all, but text"])
def test_what_is_no_bag_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(HagError, match=name):
        list(Bag(tmp_path / name).frames())


@pytest.mark.parametrize("kind", KINDS)
def test_memory_is_flat_on_a_long_bag(tmp_path, lens, kind):
    peaks = []
    for count in (60, 60, 600):
        shutil.rmtree(tmp_path)
        tmp_path.mkdir()
        bag = Bag(write_bag(tmp_path / "run", kind, numbered(count), lens))
        tracemalloc.start()
        assert sum(1 for _ in bag.frames()) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_real_bags(data):
    (frame, *_) = Bag(data / "bags/realsense.bag").frames()
    assert frame.rgb.std() > 10 and frame.depth is None and "not aligned" in frame.why_no_geometry
    with pytest.raises(HagError, match="no colour image"):
        next(Bag(data / "bags/spot_compressedDepth.bag").frames())
    for name in ("spot_raw", "spot_compressed"):
        assert next(Bag(data / f"bags/{name}.bag").frames()).rgb.std() > 10
