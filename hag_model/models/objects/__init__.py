"""The objects model: every loose object's mask, from the live backbone's features and the depth."""
