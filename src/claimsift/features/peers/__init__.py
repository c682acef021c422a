"""Who a provider's peers are, and where each of its measures lies among them."""

from claimsift.features.peers.gaps import Comparison, Peers

__all__ = ["Comparison", "Peers"]
