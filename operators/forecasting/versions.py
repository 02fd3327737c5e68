"""One task's model versions at one site: which serves, when it is challenged, and why."""

from collections.abc import Callable

from msgspec import Struct, field
from msgspec.structs import replace

from ..core.errors import RefusedError
from ..core.settings import SiteSettings
from ..history.store import Store
from .base import Model
from .registry import Task
from .selection import Challenge, Evaluation, TrainingSet

KEPT_VERSIONS = 5
_KEPT_NOTES = 20
_YOUNG_FACTOR = 7
_TRIES = 3


class Version(Struct):
    number: int
    name: str
    fitted_until: int
    losses: dict[str, float]


class Note(Struct):
    at: int
    text: str


class Lineage(Struct):
    """Version 0 is the online model. `at` times are the wall clock's; the others are data times."""

    serving: int = 0
    pinned: bool = False
    latest: int = 0
    versions: list[Version] = field(default_factory=list)
    promoted_at: int | None = None
    first_attempt: int | None = None
    last_attempt: int | None = None
    # Why a challenge is wanted ahead of the schedule.
    wanted: str | None = None
    # Challenges begun since the last one ended. More than none means that a worker stopped during one.
    unfinished: int = 0
    notes: list[Note] = field(default_factory=list)
    # Which online model version 0 is, where another than the task's default has won.
    online: str | None = None


class ModelVersions:
    def __init__(self, task: Task, store: Store, settings: SiteSettings) -> None:
        self.task = task
        self._store = store
        self._is_training = settings.training
        self._chosen = settings.models.get(task.name)
        self._challengers = settings.challengers.get(task.name, task.challengers)
        for name in filter(None, (self._chosen, *self._challengers)):
            task.check(name)
        self.lineage = store.read("lineage", Lineage, Lineage())
        self._loaded: Model | None = None

    @property
    def serving(self) -> Model:
        number = self.lineage.serving
        if number and (self._loaded is None or self._loaded.version != number):
            self._loaded = self._store.read(str(number), Model, self._online)
        if not number or self._loaded is None or self._loaded.name not in self.task.names:
            return self._online
        return self._loaded if self.lineage.pinned or self._chosen in (None, self._loaded.name) else self._online

    def challenge(
        self, site: str, watermark: int, training_set_of: Callable[[], TrainingSet | None]
    ) -> Challenge | None:
        """A challenge, if one is due. It ends with `accept` or `fail`."""
        task, chosen = self.task, self._chosen
        names = (chosen,) if chosen else (*self._challengers, *task.baselines)
        if self.lineage.pinned or (chosen and task.is_online(chosen)) or not self._is_due(watermark):
            return None
        if not names and not self.lineage.online:
            return None
        training_set, serving = training_set_of(), self.serving
        if training_set is None or (serving.version and serving.fitted_until > training_set.holdout):
            return None
        lineage = self.lineage
        lineage.first_attempt = watermark if lineage.first_attempt is None else lineage.first_attempt
        lineage.last_attempt, lineage.wanted = watermark, None
        lineage.unfinished += 1
        self._save()
        online = [] if chosen else [self._online.name, task.default, *filter(task.is_online, names)]
        entrants = ([serving] if serving.version else []) + [Model(name) for name in dict.fromkeys(online)]
        batch = tuple(name for name in dict.fromkeys(names) if not task.is_online(name))
        return Challenge(site, task.name, training_set, batch, serving, tuple(entrants), task.baselines)

    def accept(self, evaluation: Evaluation, now: float) -> bool:
        """Returns whether another model now serves."""
        scores = ", ".join(f"{label} {loss:.4g}" for label, loss in evaluation.losses.items())
        scores += "".join(f"; {label} failed: {reason}" for label, reason in evaluation.failures.items())
        winner, self.lineage.unfinished = evaluation.winner, 0
        if winner is None or self.lineage.pinned or evaluation.champion != self.serving.label:
            self.note(f"{self.serving.label} stays (losses: {scores})", now)
            return False
        if self.task.is_online(winner.name):
            self.lineage.online = None if winner.name == self.task.default else winner.name
        else:
            self.lineage.latest += 1
            winner = replace(winner, version=self.lineage.latest)
            self._store.write(str(winner.version), winner)
            self.lineage.versions.append(Version(winner.version, winner.name, winner.fitted_until, evaluation.losses))
            while len(self.lineage.versions) > KEPT_VERSIONS:
                self._store.put(str(self.lineage.versions.pop(0).number), None)
        self._serve(winner.version, f"won a challenge (losses: {scores})", now)
        return True

    def fail(self, reason: str, now: float) -> None:
        self.lineage.unfinished = 0
        self.note(f"a challenge failed: {reason}", now)

    def want(self, reason: str) -> None:
        self.lineage.wanted = reason
        self._save()

    def retrain(self) -> None:
        if self.lineage.pinned:
            raise RefusedError(f"{self.task.name} is pinned; unpin it first")
        self.lineage.last_attempt = None
        self.want("asked for")

    def fall_back(self, now: float) -> bool:
        """Gives way to the online model, and asks for a challenge, unless the user chose. Returns whether it did."""
        if self.lineage.pinned or self._chosen:
            return False
        self.want("fall-back")
        if not self.lineage.serving:
            return False
        self._serve(0, f"took over, because {self.serving.label} did clearly worse than the baseline", now)
        return True

    def pin(self, number: int | None, now: float) -> None:
        """Serves that version until it is unpinned, which None does."""
        if number is None:
            self.lineage.pinned = False
            self.note("unpinned", now)
            return
        kept = [0, *(version.number for version in self.lineage.versions)]
        if number not in kept:
            raise RefusedError(f"{self.task.name} has no version {number}; it has {', '.join(map(str, kept))}")
        self.lineage.pinned = True
        self._serve(number, "was pinned", now)

    def start_over(self, why: str, now: float) -> None:
        """Forgets every version and what has won, so that the default serves and a challenge is due."""
        before, self._loaded = self.lineage, None
        for version in before.versions:
            self._store.put(str(version.number), None)
        self.lineage = Lineage(latest=before.latest, notes=before.notes)
        if before.notes or before.last_attempt is not None:
            self.note(f"{self.serving.label} took over, because {why}", now)

    def roll_back(self, now: float) -> None:
        """Pins the version before the serving one, so that the next challenge does not undo it."""
        if not self.lineage.serving:
            raise RefusedError(f"{self.task.name} is served by its online model, and there is none before that")
        earlier = [version.number for version in self.lineage.versions if version.number < self.lineage.serving]
        self.pin(max(earlier, default=0), now)

    def note(self, text: str, now: float) -> None:
        self.lineage.notes = [*self.lineage.notes, Note(int(now), text)][-_KEPT_NOTES:]
        self._save()

    @property
    def _online(self) -> Model:
        if self._chosen:
            return Model(self._chosen if self.task.is_online(self._chosen) else self.task.default)
        # A plug-in that won may since have been uninstalled.
        return Model(won if (won := self.lineage.online) and won in self.task.names else self.task.default)

    def _is_due(self, watermark: int) -> bool:
        first, last = self.lineage.first_attempt, self.lineage.last_attempt
        # Not for ever, in case the challenge is what kills the worker.
        if 0 < self.lineage.unfinished < _TRIES:
            return True
        if first is None or last is None:
            return self._is_training or self.lineage.wanted == "asked for"
        soonest = self.task.retrain_seconds / _YOUNG_FACTOR
        wait = soonest if self.lineage.wanted else min(self.task.retrain_seconds, max(soonest, 2 * (last - first)))
        return self._is_training and watermark - last >= wait

    def _serve(self, number: int, why: str, now: float) -> None:
        self.lineage.serving, self.lineage.promoted_at = number, int(now)
        self.note(f"{self.serving.label} {why}", now)

    def _save(self) -> None:
        self._store.write("lineage", self.lineage)
