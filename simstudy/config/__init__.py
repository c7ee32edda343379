"""From a Hydra config and its overrides to a checked Study."""
