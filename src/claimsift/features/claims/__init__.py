"""The measures of a payer's claims, one row for each provider."""
