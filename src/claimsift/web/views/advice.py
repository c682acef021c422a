"""Reword the command line's advice for the upload form, which has controls in place of options."""

_CONTROLS = {
    "give --skip-bad-rows": "tick “Skip and list rows that cannot be read”",
    "Give --day-first or --month-first": "Choose “Day first” or “Month first” under “Dates like 01/02”",
    "give --year": "fill in “Year”",
    "leave --year out": "leave “Year” empty",
    "--year ": "The year ",
    "give it as --mapping": "upload it with the files",
    "and is given as --cases": "but an upload needs none",
    "give the file as --cases": "leave it out, since an upload needs no cases",
    "Choose a like window with --since and --until": "Upload claims that cover a like time",
    ", or leave out --by": "",
    " Leave out --by.": "",
    "--by ": "Ranking by ",
}


def for_the_form(message: str) -> str:
    """The message, with each option replaced by what to do in the form."""
    for option, control in _CONTROLS.items():
        message = message.replace(option, control)
    return message
