"""Errors that the user can act on."""


class HagError(Exception):
    """Bad input or a missing resource. The message is one line that names the cause and the cure."""


class UnknownActionError(HagError):
    """The model does not know the requested action."""


class RoiError(HagError):
    """The region of interest holds no pixel of the image."""


class NotUnderstoodError(HagError):
    """A phrase has a word that cannot be honoured."""


class PretrainedUnavailableError(HagError):
    """No clip is at fault, so a caller that skips unreadable clips must not skip on this."""


class CancelledError(Exception):
    """The caller asked long work to stop. It is no `HagError`, so that nothing skips a clip on it."""
