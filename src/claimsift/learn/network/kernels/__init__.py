"""The network's compiled loops. They check no bounds, so their callers check what they pass in."""
