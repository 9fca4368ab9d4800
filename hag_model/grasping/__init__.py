"""Heatmaps to regions, and with depth to parallel-jaw grasps."""

from hag_model.geometry.cloud import lift_depth
from hag_model.grasping.candidate import Candidate, Reason
from hag_model.grasping.gripper import Box, gripper_boxes
from hag_model.grasping.search import find_candidates
from hag_model.grasping.settings import GraspSettings

__all__ = ["Box", "Candidate", "GraspSettings", "Reason", "find_candidates", "gripper_boxes", "lift_depth"]
