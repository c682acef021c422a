"""scikit-learn estimators, samplers and thresholds for a rare class, on any table.

Each name is imported when it is first used, because the libraries behind them take seconds to load.
"""

lazy from claimsift.learn import sampling, thresholds
lazy from claimsift.learn.base import Learner
lazy from claimsift.learn.linear.logistic import LogisticClassifier
lazy from claimsift.learn.network.classifier import NeuralNetClassifier
lazy from claimsift.learn.sampling import (
    ROS,
    ROSRUS,
    RUS,
    SMOTE,
    ThinPositives,
    as_sampler,
    correct_prior,
    positive_share,
)
lazy from claimsift.learn.search import random_search
lazy from claimsift.learn.spark_defaults import like_spark
lazy from claimsift.learn.storage import from_arrays, load, save, to_arrays
lazy from claimsift.learn.table import Table
lazy from claimsift.learn.trees.decision_tree import TreeClassifier
lazy from claimsift.learn.trees.ensembles import BoostedTreesClassifier, ForestClassifier
lazy from claimsift.learn.trees.xgboost import XGBoostClassifier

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
