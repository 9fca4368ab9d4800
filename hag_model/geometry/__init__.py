"""Depth as points, planes and boxes, and the rigid transforms between frames."""
