"""How far a count or an average lies beyond peers', for any rule to use."""
