"""The models that a person can be offered for each agent."""

from specflow_ls.checks.context import KnownAgents


def offered_models(agents: KnownAgents) -> dict[str, list[str]]:
    """An agent tells of its models only once it has been started."""
    options = {name: offer.options.get("model") for name, offer in agents.offers.items()}
    return {name: [*option.values] if (option := options.get(name)) else [] for name in agents.entries}
