"""Where each measure lies among a provider's peers: those of the same group and period."""

from claimsift.features.peers.gaps import FEWEST_PEERS_TO_CITE, Comparison, Peers

__all__ = ["FEWEST_PEERS_TO_CITE", "Comparison", "Peers"]
