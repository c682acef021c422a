"""Download the public files from CMS and OIG. Nothing else in claimsift uses the network."""

from claimsift.sources.fetch.folder import CATALOG_URL, OIG_URL, fetch

__all__ = ["CATALOG_URL", "OIG_URL", "fetch"]
