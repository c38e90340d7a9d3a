"""The one exception that users are meant to read."""


class Refusal(ValueError):
    """Input that EgoTwin cannot use. The message is one sentence that names the cause."""
