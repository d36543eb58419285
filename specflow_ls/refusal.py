"""The one exception that fronts show to people as it is."""


class Refusal(Exception):
    """A request that cannot be carried out. The message names the cause and what to do."""
