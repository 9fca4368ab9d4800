"""Builds the objects model, which outlines every loose object in a frame."""
