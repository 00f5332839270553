"""How well styles and behaviours are learnt, on drivers left out of training."""

from drivestyle.training.evaluation.behaviours import BehaviourEvaluation, evaluate_behaviours
from drivestyle.training.evaluation.curves import Evaluation, evaluate_examples
from drivestyle.training.evaluation.page import write_evaluation

__all__ = [
    "BehaviourEvaluation",
    "Evaluation",
    "evaluate_behaviours",
    "evaluate_examples",
    "write_evaluation",
]
