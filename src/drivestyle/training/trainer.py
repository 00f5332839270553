"""What a user asks of training, checked before any log is read, and the model that answers it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from drivestyle.errors import UsageError
from drivestyle.features.catalogue import needs_other_signals
from drivestyle.logs import Logs, Progress, ReadOptions, Workers
from drivestyle.style.model import StyleModel
from drivestyle.training import clusters
from drivestyle.training.chosen import Chosen
from drivestyle.training.corpus import Corpus
from drivestyle.training.examples import Examples
from drivestyle.training.fitting import fit_model
from drivestyle.training.label_file import LabelsInput
from drivestyle.training.learners import find_learner
from drivestyle.training.lessons import find_lessons, with_behaviours
from drivestyle.training.recipes import PAPER_RECIPE, find_recipe
from drivestyle.training.sampling import read_sample
from drivestyle.training.tagging import TAG_LEARNERS, find_tag_learner


@dataclass(frozen=True)
class Trainer:
    """The choices of :func:`~drivestyle.train`. Raises ``UsageError`` if they clash."""

    labels: LabelsInput | None
    order: Sequence[str] | None = None
    recipe: str = "default"
    learner: str | None = None
    behaviour_learner: str | None = None
    features: Chosen = field(default_factory=Chosen)

    def __post_init__(self) -> None:
        recipe = find_recipe(self.recipe)
        if any(self.features) and recipe is PAPER_RECIPE:
            raise UsageError("The paper's recipe has its own six features. Drop it, or --features.")
        if self.learner in TAG_LEARNERS.keys() - recipe.learners.keys():
            raise UsageError(
                f'"{self.learner}" learns behaviours. Give it with --behaviour-learner.'
            )
        if self.learner:
            find_learner(self.learner, recipe.learners)
        if self.labels is None and recipe is not PAPER_RECIPE:
            raise UsageError(
                "Training needs --labels FILE. `drivestyle label` helps you to write one, and "
                "`drivestyle analyze` needs none."
            )
        find_tag_learner(self.behaviour_learner)

    def read(
        self,
        logs: Logs,
        options: ReadOptions,
        workers: Workers,
        seed: int,
        progress: Progress | None = None,
    ) -> Corpus:
        """Read logs for learning: a phone's sensors will do, and chosen columns are kept."""
        others = needs_other_signals([*self.features.style, *self.features.behaviours])
        options = replace(options, speed_optional=True, other_signals=others)
        return read_sample(logs, options, workers, self.labels, self.order, seed, progress)

    def fit(self, corpus: Corpus) -> tuple[StyleModel, list[str]]:
        """The model, and a warning for each label that was of no use."""
        recipe, learner, features = find_recipe(self.recipe), self.learner, self.features
        if self.labels is None:
            clustered = clusters.labelled_by_clusters(Examples.unlabelled(corpus))
            return replace(fit_model(clustered, recipe, learner), summary=clusters.CAVEAT), []
        examples, tagged, unused = find_lessons(corpus, self.labels, self.order)
        taught = (examples and features.style) or (tagged and features.behaviours)
        if any(features) and not taught:
            target = "style" if features.style else "behaviours"
            raise UsageError(
                f"--features were chosen for {target}, which these labels do not teach."
            )
        learnt = fit_model(examples, recipe, learner, features.style) if examples else None
        if tagged:
            tag_learner = self.behaviour_learner or (None if examples else learner)
            learnt = with_behaviours(learnt, tagged, tag_learner, features.behaviours)
        elif self.behaviour_learner:
            unused.append(
                f'"{self.behaviour_learner}" is not used: these labels teach no behaviours.'
            )
        assert learnt is not None
        return learnt, unused
