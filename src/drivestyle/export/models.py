"""What of a trained model can be exported, and what to train instead of the rest."""

from collections.abc import Callable, Collection
from dataclasses import replace

from drivestyle.errors import InputError, UsageError
from drivestyle.export.signals import input_for
from drivestyle.features.catalogue import OTHER_TRAITS, TRAIT_NAMES, without_context
from drivestyle.style.classifier import Classifier, Linear, Predictor, Transformed
from drivestyle.style.model import StyleModel, for_phones

LINEAR_LEARNERS = "discriminant (the default), imlcu, svm or logistic"


def exportable(
    model: StyleModel, inputs: Collection[str], warn: Callable[[str], None]
) -> StyleModel:
    """The model with only its classifiers of styles that the inputs serve.

    Raises
    ------
    InputError
        Naming all that cannot be exported.
    UsageError
        If every classifier needs a signal that is not among the inputs.
    """
    with_speed = [each for each in model.classifiers if not for_phones(each.features)]
    if causes := _refusals(model, with_speed):
        raise InputError(f"This model cannot be exported. {' '.join(causes)}")
    served = [each for each in with_speed if not _lacking(each, inputs)]
    if not served:
        names = " ".join(f"--signal {name}" for name in _lacking(with_speed[-1], inputs))
        raise UsageError(f"This model needs more signals. Add {names}.")
    if lacking := _lacking(with_speed[0], inputs):
        warn(f"Without {', '.join(lacking)}, this model judges from the speed alone.")
    if model.taggers:
        warn(f"Only styles are exported, and not the behaviours {', '.join(model.tags)}.")
    if len(with_speed) < len(model.classifiers):
        warn("What the model learnt from phones with no speed is not exported.")
    return replace(model, classifiers=served, taggers=())


def _refusals(model: StyleModel, classifiers: list[Classifier]) -> list[str]:
    if not model.classifiers:
        return [
            "It has learnt only behaviours, which are not exported. "
            "Train on labels with a style column, or leave out --model for the built-in scorer."
        ]
    if not classifiers:
        return ["It learnt from motion sensors alone. Train on logs that have a speed."]
    causes = []
    needs = dict.fromkeys(name for each in classifiers for name in each.needs)
    if older := [name for name in needs if name not in TRAIT_NAMES]:
        causes.append(
            f"These features are not among the default ones: {', '.join(older)}. Train again with "
            "this version, and without --features or --recipe paper."
        )
    if kinds := {type(_core(each.predictor)) for each in classifiers} - {Linear}:
        name = model.training.get("learner") or kinds.pop().__name__
        causes.append(f'The learner "{name}" is not exported. Use --learner {LINEAR_LEARNERS}.')
    if model.training.get("reference"):
        causes.append(
            "It needs a fleet's reference, which a vehicle has not. Train without --reference."
        )
    return causes


def _core(predictor: Predictor) -> Predictor:
    return _core(predictor.predictor) if isinstance(predictor, Transformed) else predictor


def _lacking(classifier: Classifier, inputs: Collection[str]) -> list[str]:
    traits = map(without_context, classifier.needs)
    keys = (input_for(OTHER_TRAITS[trait]) for trait in traits if trait in OTHER_TRAITS)
    return [key for key in dict.fromkeys(keys) if key not in inputs]
