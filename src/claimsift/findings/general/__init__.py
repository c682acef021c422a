"""The rules that look at both a payer's claims and the public files."""
