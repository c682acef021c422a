from . import sampling, thresholds
from .base import Learner
from .linear.logistic import LogisticClassifier
from .network.classifier import NeuralNetClassifier
from .sampling import ROS, ROSRUS, RUS, SMOTE, ThinPositives, as_sampler, correct_prior, positive_share
from .search import random_search
from .spark_defaults import like_spark
from .storage import from_arrays, load, save, to_arrays
from .table import Table
from .trees.decision_tree import TreeClassifier
from .trees.ensembles import BoostedTreesClassifier, ForestClassifier
from .trees.xgboost import XGBoostClassifier

__all__ = [
    "ROS",
    "ROSRUS",
    "RUS",
    "SMOTE",
    "BoostedTreesClassifier",
    "ForestClassifier",
    "Learner",
    "LogisticClassifier",
    "NeuralNetClassifier",
    "Table",
    "ThinPositives",
    "TreeClassifier",
    "XGBoostClassifier",
    "as_sampler",
    "correct_prior",
    "from_arrays",
    "like_spark",
    "load",
    "positive_share",
    "random_search",
    "sampling",
    "save",
    "thresholds",
    "to_arrays",
]
