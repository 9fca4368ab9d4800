"""Which of a scene's objects a phrase means."""
