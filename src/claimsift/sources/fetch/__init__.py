"""Download the public files from CMS and OIG."""

from claimsift.sources.fetch.folder import fetch

__all__ = ["fetch"]
