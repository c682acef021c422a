from .job import run as run
from .results import StudyResults as StudyResults
from .spec.study_file import read_study as read_study
