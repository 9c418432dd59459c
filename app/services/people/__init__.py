"""People: their records, consent and erasure, and importing them in bulk."""
