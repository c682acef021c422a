"""Turn the rows of claim files into the claims that were finally paid. Start at `merge.merge_claims`.

Netting means applying each claim's reversals, voids and replacements. A row "stands" if it remains after
that. A row "takes back" money if it is a reversal, a void or a negative amount. A visit is one provider,
patient and start date. `row_keys.summarise` describes the working columns that these modules share.
"""
