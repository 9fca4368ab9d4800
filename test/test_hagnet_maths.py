"""HAG-Net's equations, each against the paper's formula written out another way."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hag_model.models.hagnet import heatmaps
from hag_model.models.hagnet.attention import attend, hand_masks, l2_pool
from hag_model.models.hagnet.network import ActionClassifier, HagNet, SemanticEnhancement
from hag_model.models.hagnet.settings import (
    AttentionSettings,
    HeatmapSettings,
    NetworkSettings,
    VocabularySettings,
)
from hag_model.models.hagnet.vocabulary import Vocabulary
from hag_model.training.hagnet.config import LossSettings
from hag_model.training.hagnet.keyframes import most_confident_frames
from hag_model.training.hagnet.losses import total_loss

seeds = st.integers(0, 2**16)
PAPER_ATTENTION = AttentionSettings(frame_weight=1, hand_weight=1)


def random_network(seed=0):
    torch.manual_seed(seed)
    network = HagNet(6, 3, NetworkSettings(vocabulary=None, attention=PAPER_ATTENTION, lstm_width=5))
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return network.eval()


@given(seeds)
def test_hand_mask_is_a_drawn_and_blurred_ring(seed):
    rng = np.random.default_rng(seed)
    centre, size = rng.uniform(0.3, 0.7, 2), rng.uniform(0.1, 0.4, 2)
    drawn = np.zeros((420, 420), np.float32)
    for scale, value in ((1.2, 1), (0.6, 0)):
        left, top, right, bottom = np.rint(
            420 * np.r_[centre - scale * size / 2, centre + scale * size / 2]
        ).astype(int)
        drawn[top:bottom, left:right] = value
    expected = cv2.GaussianBlur(drawn, (0, 0), 0.04 * 420, borderType=cv2.BORDER_CONSTANT)[7::15, 7::15]
    boxes = torch.tensor(np.array([np.r_[centre - size / 2, centre + size / 2], np.zeros(4)]))
    np.testing.assert_allclose(hand_masks(boxes, 28, PAPER_ATTENTION), expected, atol=0.03)


def test_attention_adds_the_masked_pool_and_nothing_without_a_hand():
    maps, box = torch.rand(4, 8, 8, generator=torch.manual_seed(0)), torch.tensor([[0.1, 0.2, 0.5, 0.7]])
    mask = hand_masks(box, 8, PAPER_ATTENTION)
    whole = maps.square().sum((1, 2)).sqrt()
    torch.testing.assert_close(
        attend(maps, box, PAPER_ATTENTION), whole + (maps * mask).square().sum((1, 2)).sqrt()
    )
    torch.testing.assert_close(attend(maps, torch.zeros(2, 4), PAPER_ATTENTION), whole)
    torch.testing.assert_close(attend(maps, box, AttentionSettings(enabled=False)), whole)


@given(seeds)
def test_sem_follows_equations_8_to_15(seed):
    sem, action = random_network(seed).sem.requires_grad_(False), seed % 3
    maps = torch.randn(6, 3, 4)
    scores = np.exp((sem.embed.weight[:, action] + sem.embed.bias).numpy())
    expected = []
    for group, channels in enumerate((slice(0, 3), slice(3, 6))):
        x = maps.numpy()[channels].reshape(3, 12)
        semantic = x.mean(axis=1) + (scores / scores.sum())[channels]
        c = np.array([semantic @ x[:, place] for place in range(12)])
        a = sem.gamma[group].item() * (c - c.mean()) / (c.std() + 1e-5) + sem.beta[group].item()
        expected.append(x / (1 + np.exp(-a)))
    found = sem(maps[None], torch.tensor([action]))
    np.testing.assert_allclose(found.reshape(6, 12), np.vstack(expected), atol=1e-4)


def test_blank_features_have_a_finite_gradient():
    maps = torch.zeros(1, 4, 3, 3, requires_grad=True)
    l2_pool(SemanticEnhancement(4, 2, 2)(maps, torch.tensor([0]))).sum().backward()
    assert maps.grad.isfinite().all()


def test_classifier_is_an_lstm():
    classifier, lstm = ActionClassifier(4, 5, 3), torch.nn.LSTM(4, 5, batch_first=True)
    lstm.load_state_dict({f"{name}_l0": value for name, value in classifier.cell.state_dict().items()})
    frames = torch.randn(2, 6, 4)
    torch.testing.assert_close(classifier(frames), classifier.classify(lstm(frames)[0]))


@pytest.mark.parametrize(
    ("distance", "unit_vectors"), [("norm", False), ("triplet", False), ("triplet", True)]
)
def test_total_loss_follows_equations_3_and_16_to_23(distance, unit_vectors):
    network = random_network()
    video, objects = torch.rand(4, 3, 6, 5, 5), torch.rand(4, 2, 6, 5, 5)
    boxes, actions = torch.tensor([0.1, 0.1, 0.6, 0.7]).expand(4, 3, 1, 4), torch.tensor([0, 2, 1, 2])
    weights = LossSettings(
        video=0.7,
        object=0.3,
        distill=2,
        best_frame=1.5,
        average=0.4,
        distance=distance,
        unit_vectors=unit_vectors,
    )

    def pool(x):
        return x.square().sum((1, 2)).sqrt()

    def apart(target, same, other):
        if distance == "norm":
            return (target - same).norm()
        if unit_vectors:
            target, same, other = (x / x.norm() for x in (target, same, other))
        return ((target - same).norm() - (target - other).norm() + 0.5).clamp(min=0)

    expected = 0
    for frames, hands, pair, action in zip(video, boxes, objects, actions, strict=True):
        errors = -network.classifier(attend(frames, hands, PAPER_ATTENTION)[None])[0].log_softmax(1)[
            :, action
        ]
        (same, other), logits = network.object_branch(pair, action.repeat(2))
        distill = 1.5 * apart(pool(frames[errors.argmin()]), same, other) + 0.4 * apart(
            pool(frames.mean(0)), same, other
        )
        expected += (0.7 * errors[-1] + 2 * distill - 0.3 * logits[0].log_softmax(0)[action]) / 4
    torch.testing.assert_close(total_loss(network, video, boxes, objects, actions, weights)["loss"], expected)


def test_equation_19_matches_finite_differences():
    network, maps = random_network(), torch.rand(6, 3, 3) + 0.1
    nudges = 5e-3 * torch.eye(54).view(54, 6, 3, 3)
    up, down = (
        network.object_branch(maps + sign * nudges, torch.full((54,), 1))[1][:, 1] for sign in (1, -1)
    )
    expected = (((up - down) / 1e-2).view(6, 3, 3) * maps).relu().sum(0).detach()
    with torch.inference_mode():
        found = heatmaps.heatmap(network, maps, 1, HeatmapSettings(blur=0, power=1))
    torch.testing.assert_close(found, expected / expected.max(), atol=0.02, rtol=0)
    assert all(parameter.grad is None for parameter in network.parameters())


def test_gradcam_plus_plus_matches_true_higher_derivatives():
    torch.manual_seed(0)
    maps, slope = torch.rand(3, 2, 2, dtype=torch.double), torch.randn(3, 2, 2, dtype=torch.double)
    leaf, weights = maps.clone().requires_grad_(), torch.zeros(3, dtype=torch.double)
    for place in np.ndindex(3, 2, 2):
        derivatives = [((leaf - maps) * slope).sum().exp()]
        for _ in range(3):
            derivatives.append(torch.autograd.grad(derivatives[-1], leaf, create_graph=True)[0][place])
        _, first, second, third = (value.item() for value in derivatives)
        weights[place[0]] += second / (2 * second + maps[place[0]].sum() * third) * max(first, 0)
    expected = sum((weight * channel).relu() for weight, channel in zip(weights, maps, strict=True))
    torch.testing.assert_close(heatmaps.gradcam_plus_plus(maps, slope), expected)


@given(seeds)
def test_xgradcam_conserves_a_linear_score(seed):
    """Its axiom: each channel's weighted activations add up to that channel's share of the score."""
    torch.manual_seed(seed)
    maps, slope = torch.rand(5, 3, 3), torch.randn(5, 3, 3)
    maps[0] = 0
    shares = (maps * slope).sum((1, 2))
    expected = sum(
        share * channel / channel.sum() for share, channel in zip(shares, maps, strict=True) if share > 0
    )
    torch.testing.assert_close(heatmaps.xgradcam(maps, slope), expected + torch.zeros(3, 3))


def test_keyframes_are_kept_when_right_or_confident():
    probabilities = torch.tensor(
        [
            [[0.10, 0.30, 0.30, 0.30], [0.28, 0.24, 0.24, 0.24]],  # right, though unsure
            [[0.35, 0.65, 0.00, 0.00], [0.10, 0.90, 0.00, 0.00]],  # wrong, but above the threshold
            [[0.20, 0.80, 0.00, 0.00], [0.25, 0.75, 0.00, 0.00]],  # neither
        ]
    )
    assert most_confident_frames(probabilities, torch.tensor([[0, 1], [4, 5], [7, 8]]), 0, 0.3) == [1, 4]


def test_vocabulary_mutes_what_is_never_near_a_hand():
    generator = torch.manual_seed(0)
    kinds = torch.tensor([0] * 200 + [1] * 800)  # a handle, and the table
    patches = torch.eye(8)[kinds] + 0.05 * torch.randn(1000, 8)
    vocabulary = Vocabulary(8, VocabularySettings(books=2, words=4))
    vocabulary.learn(patches, (kinds == 0).float(), generator)
    handle, table = vocabulary(torch.eye(8)[:2, :, None, None]).sum((1, 2, 3))
    assert handle > 1.5 and table < 0.1
