"""Download the public files from CMS and OIG. Nothing else in claimsift uses the network."""

from claimsift.sources.fetch.folder import fetch

__all__ = ["fetch"]
