"""Simulate a payer's claims, patients and labels. Start at `files.claims`."""
