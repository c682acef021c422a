"""The Social Security Administration's state numbers, which CMS's claim files use."""

from claimsift.sources.values.words import renamed

#: From 01 on. These are not the FIPS numbers. DE-SynPUF, and so Kaggle, pools the territories under 54.
_IN_ORDER = (
    "AL AK AZ AR CA CO CT DE DC FL GA HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV NH NJ NM NY NC "
    "ND OH OK OR PA PR RI SC SD TN TX UT VT VI VA WA WV WI WY Other"
)
_POSTAL_CODES = {
    **dict(enumerate(_IN_ORDER.split(), start=1)),
    64: "AS",
    65: "GU",
    66: "MP",
    97: "MP",
    98: "GU",
}

SSA_STATE = renamed(
    {f"{number:0{width}}": code for number, code in _POSTAL_CODES.items() for width in (1, 2)}
)
