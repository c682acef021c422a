"""Match what someone types with providers' names and ids, however either is spelt."""

import polars as pl

_MOST_WORDS = 8
#: Unicode does not divide these into a plain letter and an accent.
_LETTERS = dict(zip("łøđðħ\N{LATIN SMALL LETTER DOTLESS I}", "loddhi", strict=True))
_LETTERS |= {"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"}
_APOSTROPHES = r"['`\u00b4\u2018\u2019\u02bb\u02bc]"
#: Files write O'Donnell and De la Cruz with spaces and without.
_PARTICLES = r"\b(o|d|mc|mac|de|del|di|la|le|van|von|st) "
#: The files' names mostly lack these, and a letterhead has them.
_TITLES = {"dr", "doctor", "prof", "mr", "mrs", "ms", "jr", "sr", "ii", "iii", "iv", "inc", "llc", "pllc"}
_TITLES |= {"md", "do", "pa", "np", "rn", "aprn", "fnp", "crna", "dds", "dmd", "dpm", "dc", "od", "pt", "dpt"}
_TITLES |= {"phd", "psyd", "lcsw", "mph", "facp", "facs", "pc"}
_ALSO_NAMES = {"do", "pa"}


def _plain(text: pl.Expr) -> pl.Expr:
    """Text without its case, accents and apostrophes."""
    letters = text.str.replace_all(_APOSTROPHES, "").str.normalize("NFKD").str.to_lowercase()
    return letters.str.replace_all(r"\p{M}", "").str.replace_many(_LETTERS)


def searchable(text: pl.Expr) -> pl.Expr:
    """Names or ids in the form that `matches` looks through."""
    return _plain(text).str.replace_all(r"[.\p{Pd}]", "").str.replace_all(_PARTICLES, "$1")


#: What a provider is found by.
WORDS = searchable(pl.concat_str("name", "provider_id", separator=" ", ignore_nulls=True))


def matches(query: str) -> pl.Expr:
    """Whether a row's `words` hold every word of the query, other than titles and initials."""
    # A full stop joins the letters of M.D., and a hyphen the parts of an id. In a name both divide words.
    text = (
        _plain(pl.lit(query))
        .str.replace_all(r"\.(\pL{2})", " $1")
        .str.replace_all(r"(\pL{2})\p{Pd}(\pL)", "$1 $2")
        .str.replace_all(r"[.\p{Pd}]", "")
        .str.replace_all(r'[,"“”()]', " ")
    )
    words = pl.select(text).item().split()
    titles = _TITLES - _ALSO_NAMES if len(words) == 2 else _TITLES
    telling = [word for word in words if word not in titles and not _is_initial(word)]
    tests = [pl.col("words").str.contains(word, literal=True) for word in (telling or words)[:_MOST_WORDS]]
    return pl.all_horizontal(tests) if tests else pl.lit(False)


def _is_initial(word: str) -> bool:
    return len(word) == 1 and "a" <= word <= "z"
