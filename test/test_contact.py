"""The geometry and the reasoning behind a contact, on drawn scenes whose answers are known."""

from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hag_model.contact import parts
from hag_model.contact.camera_motion import CameraMotion, warp_mask, warp_points
from hag_model.contact.close_up import SIDE, CloseUp, reference_before
from hag_model.contact.footage import ClipNetworks, Footage, PersonMasks
from hag_model.contact.presence import ObjectPresence
from hag_model.contact.search import find_contacts
from hag_model.contact.tracks import follow_hands, hands_in, pauses
from hag_model.media.frame import Frame
from hag_model.media.masks import iou, protrusions

SHAPE = (240, 400)
networks = cache(lambda: ClipNetworks("cpu"))
NOBODY = np.zeros(SHAPE, bool)
PAN = (300, 80)
GRIP = (300, 145)  # where a hand's middle is when it holds the pan's handle


def texture(seed, shape=SHAPE):
    noise = np.random.default_rng(seed).integers(0, 256, (shape[0] // 8, shape[1] // 8), np.uint8)
    return cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC)


def disc(x, y, radius):
    return cv2.circle(np.zeros(SHAPE, np.uint8), (x, y), radius, 1, -1) > 0


def bar(start, end, width):
    return cv2.line(np.zeros(SHAPE, np.uint8), start, end, 1, width) > 0


def pan(x, y):
    return disc(x, y, 28), bar((x, y + 30), (x, y + 66), 9)


def masks(*hands):
    hand = np.any([NOBODY, *(disc(x, y, 22) for x, y in hands)], axis=0)
    arms = np.any([NOBODY, *(bar((x, y + 20), (x, 400), 26) for x, y in hands)], axis=0)
    return PersonMasks(hand, hand | arms)


class DrawnFootage(Footage):
    def sharp_frame(self, index):
        return self.frames[index].rgb


def film(*moments):
    """Each moment is (the hands' places, the pans' places)."""
    frames, people = [], []
    for hands, pans in moments:
        rgb = np.full((*SHAPE, 3), (205, 200, 190), np.uint8)
        for place in pans:
            body, handle = pan(*place)
            rgb[body], rgb[handle] = (170, 30, 30), (25, 25, 25)
        people.append(masks(*hands))
        rgb[people[-1].person] = (200, 150, 120)
        frames.append(Frame(rgb, time=len(frames) / 5))
    camera = CameraMotion([texture(0)] * len(frames), [NOBODY] * len(frames))
    return DrawnFootage(networks(), SHAPE[::-1], frames, [], people, camera)


def reach(x):
    return [(x, y) for y in (250, 230, 205, 180, 150, 145, 145)]


def lift(pans):
    """A hand reaches the grip by frame 5, and from frame 7 carries the pans off to the left."""
    away = [([(GRIP[0] - d, GRIP[1])], [(x - d, y) for x, y in pans]) for d in (30, 60, 90, 120, 150)]
    return film(*(([hand], pans) for hand in reach(GRIP[0])), *away)


def in_frame(part):
    return warp_mask(part.mask, np.linalg.inv(part.view.from_rest), SHAPE)


@given(st.integers(-8, 8), st.integers(-8, 8), st.floats(-2, 2))
def test_camera_motion_is_recovered(across, down, degrees):
    step = np.vstack([cv2.getRotationMatrix2D((200, 120), degrees, 1), (0, 0, 1)])
    step[:2, 2] += across + 0.5, down  # never a standstill, which is rounded to none
    greys = [cv2.warpPerspective(texture(1), np.linalg.matrix_power(step, n), SHAPE[::-1]) for n in range(3)]
    camera, point = CameraMotion(greys, [NOBODY] * 3), np.array([220.0, 100.0])
    moved = warp_points(point, step @ step)
    assert warp_points(point, camera.between(0, 2)) == pytest.approx(moved, abs=1)
    assert warp_points(moved, camera.back_from(2, moved)[0]) == pytest.approx(point, abs=1)


def test_a_near_object_is_carried_back_despite_parallax():
    greys = [np.roll(texture(1), 4 * n, axis=1) for n in range(4)]
    for n, grey in enumerate(greys):
        grey[70:166, 150 + 9 * n : 246 + 9 * n] = texture(2, (96, 96))
    camera, point = CameraMotion(greys, [NOBODY] * 4), np.array([225.0, 118.0])
    assert warp_points(point, camera.between(3, 0))[0] > 205
    assert warp_points(point, camera.back_from(3, point)[0]) == pytest.approx((198, 118), abs=1)


def test_a_blank_scene_has_a_still_camera():
    camera = CameraMotion([np.zeros(SHAPE, np.uint8)] * 2, [NOBODY] * 2)
    assert np.array_equal(camera.back_from(1, np.zeros(2))[0], np.eye(3))


@given(st.floats(0, 2 * np.pi))
def test_a_handle_is_the_protrusion(angle):
    body = disc(200, 120, 40)
    handle = bar((200, 120), (round(200 + 95 * np.cos(angle)), round(120 + 95 * np.sin(angle))), 12) & ~body
    assert iou(protrusions(body | handle)[0], handle) > 0.75


def test_fingers_are_at_the_end_away_from_the_arm():
    (hand,) = hands_in(masks((100, 100)), 0)
    assert hand.fingers[0] == pytest.approx(100, abs=2) and 78 < hand.fingers[1] < 95


def test_two_hands_keep_their_tracks_and_pause_where_they_stop():
    tracks = follow_hands(film(*(([hand, (80, 240 - 25 * n)], []) for n, hand in enumerate(reach(300)))))
    stopping, passing = sorted(tracks, key=lambda track: -track.hands[0].fingers[0])
    assert {round(hand.fingers[0], -1) for hand in stopping.hands} == {300}
    assert pauses(stopping)[-1].frame == 5 and not pauses(passing)


def test_presence_sees_a_thing_leave_and_not_the_table():
    footage = lift([PAN])
    (hand,) = hands_in(footage.people[5], 5)
    rest = reference_before(footage, hand)
    assert not (footage.people[rest.frame].person & pan(*PAN)[1]).any()
    view = CloseUp(footage, hand, rest)
    presence = ObjectPresence(view, 5)
    body, table = (warp_mask(m, view.from_rest, (SIDE, SIDE)) for m in (pan(*PAN)[0], disc(370, 60, 15)))
    assert presence.of(body)[0] > 0.9 and presence.of(body)[-1] < 0.2
    assert presence.of(table).min() > 0.9


def test_the_contact_is_the_handle_before_it_moves():
    (contact,) = find_contacts(lift([PAN]))
    assert 4 <= contact.frame <= 6
    assert iou(in_frame(contact.part), pan(*PAN)[1]) > 0.6


def test_a_hand_on_a_bare_table_has_no_contact():
    assert find_contacts(lift([])) == []


def test_of_two_things_the_one_moved_most_comes_first():
    moments = [([(100, y), (x, y)], [(100, 80), PAN]) for x, y in reach(GRIP[0])]
    for n in range(1, 6):
        little, far = 100 - min(20 * n, 60), 300 - 30 * n
        moments.append(([(little, 145), (far, 145)], [(little, 80), (far, 80)]))
    first, other = find_contacts(film(*moments))
    assert (first.fingers[0], other.fingers[0]) == pytest.approx((300, 100), abs=5)


def test_a_ladle_is_held_by_its_stem_and_a_can_by_all_of_its_body():
    ladle, can, knife, touched = np.zeros((4, 200, 200), np.uint8)
    cv2.line(ladle, (20, 100), (150, 100), 1, 12)
    cv2.circle(ladle, (160, 100), 28, 1, cv2.FILLED)
    can[60:140, 60:130] = knife[90:110, 30:170] = touched[:, :100] = 1
    stem = parts._stem(ladle > 0, touched.astype(np.float32))
    assert stem[100, 60] and not stem[100, 160]
    assert parts._stem(ladle > 0, 1 - touched.astype(np.float32))[100, 160]
    assert parts._wrapped(can & touched > 0, can > 0)[100, 120]
    assert not parts._wrapped(knife & touched > 0, knife > 0)[100, 120]


def test_a_slim_knife_is_not_taught_whole():
    handle, blade = bar((100, 100), (170, 100), 10), bar((170, 100), (260, 100), 10)
    knife, grip = handle | blade, disc(130, 100, 45).astype(np.float32)
    fits = parts._fits([(knife, 1.0), (handle, 0.5)], knife, grip, hand_size=100)
    assert [mask[100, 220] for _, mask in fits] == [False]
    assert parts._fits([(handle, 1.0)], handle, grip, hand_size=100)  # as on a drawer
