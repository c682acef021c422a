"""The rules for a payer's own claims, one file each."""
