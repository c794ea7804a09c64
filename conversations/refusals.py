class Refused(Exception):
    """The action was not carried out. The message says why, in the user's language."""
