"""Why a provider scored as it did: Shapley values, grouped into drivers, kept as reason records."""
