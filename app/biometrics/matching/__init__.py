"""From templates to a ranking, and from a ranking to a decision."""
