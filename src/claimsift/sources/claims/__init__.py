"""From the rows of claim files to what was finally paid. Start at `merge.merge_claims`."""
