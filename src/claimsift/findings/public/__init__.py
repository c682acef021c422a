"""The rules for the public Medicare files, one file each."""
