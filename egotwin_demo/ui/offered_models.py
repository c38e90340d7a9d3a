"""The models that this app offers. A visitor picks among them by name, and never gives a path."""

from dataclasses import dataclass
from pathlib import Path

from egotwin_demo.errors import Refusal
from egotwin_demo.model.base_model import COGVIDEOX, stored_base
from egotwin_demo.model.config import PAPER_DIT, ModelConfig, load_config
from egotwin_demo.pipeline.take import recorded_name
from egotwin_demo.resources import BUILT_IN_MODELS, model_folder


@dataclass(frozen=True)
class OfferedModels:
    own: Path | None = None  # a folder that `egotwin train` wrote
    base_model: str | None = None

    @property
    def by_name(self) -> dict[str, str]:
        """What `Request.model` is for each."""
        own = {f"{self.own.resolve().name} (yours)": str(self.own)} if self.own else {}
        return own | {"compact": "compact", "cogvideox": "cogvideox"}

    def _model(self, name: object) -> str:
        if not isinstance(name, str) or name not in self.by_name:
            raise Refusal(f"The model must be one of: {', '.join(self.by_name)}.")
        return self.by_name[name]

    def name_of(self, model: object) -> str | None:
        """A take records a folder by its name, and an older take by its path."""
        own = (recorded_name(self.own), str(self.own)) if self.own else ()
        if model in own:
            return next(iter(self.by_name))
        return str(model) if model in BUILT_IN_MODELS else None

    def config(self, name: object) -> ModelConfig:
        return load_config(model_folder(self._model(name)))

    def base(self, name: object) -> str | None:
        usual = COGVIDEOX if name == "cogvideox" else self.config(name).base_model
        return usual and (self.base_model or usual)

    def needs_download(self, name: object) -> bool:
        return bool((base := self.base(name)) and stored_base(base) is None)

    def lack_for(self, name: object) -> str | None:
        """Why this machine could not run a model that has yet to be downloaded."""
        if not self.needs_download(name):
            return None
        from egotwin_demo.model.device import best_device  # only now, as it loads torch
        from egotwin_demo.model.placement import check_device

        try:
            check_device(PAPER_DIT, best_device())
        except Refusal as refusal:
            return str(refusal)
        return None

    def options(self, name: object) -> dict[str, str | None]:
        if lack := self.lack_for(name):
            raise Refusal(lack)
        if self.needs_download(name):
            raise Refusal(
                "That model has not been downloaded; read its terms under Model, and press Download."
            )
        return {"model": self._model(name), "base_model": self.base(name) and self.base_model}
