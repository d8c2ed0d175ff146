"""The one error that is the user's to mend."""


class InputError(ValueError):
    """Bad input. The message names what was found and what was expected; commands exit with 2."""
