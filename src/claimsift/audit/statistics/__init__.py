"""The arithmetic of an audit, which knows nothing of claims or files."""
