"""`job.json`: how a job's rows were made, and how far it has come."""

import json
import os
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from hogpose.settings import SettingError
from hogpose_jobs.errors import JobError
from hogpose_jobs.storage.locations import resolved, shown
from hogpose_jobs.storage.reading import read_bytes
from hogpose_jobs.storage.retries import MissingError

FORMAT, VERSION = "hogpose-job", 1


def state_folder(output: str) -> str:
    """Return the folder beside an output. It is hidden, so no job takes it for input."""
    parent, name = os.path.split(resolved(output))
    if parent.endswith(":"):
        raise SettingError(
            f"state goes beside the output, so name one inside the bucket: {shown(output)}/faces"
        )
    return os.path.join(parent, f".{name}.hogpose")


@dataclass
class Record:
    recipe: dict[str, Any]
    """What decides the rows: the model's SHA-256 and the settings."""
    model: str
    """As the user named it."""
    first_segment: int
    """Earlier ones are from before the job started over."""
    generation: str = field(default_factory=lambda: uuid4().hex)
    """New each time that the job starts over."""
    extras: dict[str, Any] = field(default_factory=dict)
    """The pictures and descriptors that every finished input has."""
    roots: list[str] = field(default_factory=list)
    """The folder that the inputs shared, and each wider one that later inputs made of it."""
    edition: int = 0
    """How many runs have finished. An error is new until the edition in which it arose has."""
    finished: bool = False
    inputs: int = 0
    done: int = 0
    faces: int = 0
    errors: int = 0
    written: dict[str, list[str]] = field(default_factory=dict)
    """By location, the digest of the rows last written there and the stamp that it then had."""
    updated: str = ""

    def to_bytes(self) -> bytes:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        return json.dumps(
            {"format": FORMAT, "version": VERSION, **asdict(self), "updated": now}, indent=1
        ).encode()

    def differences(self, recipe: dict[str, Any], model: str) -> list[str]:
        def told(name: str) -> str:
            if name == "model":
                before, now = (
                    f"{own} ({digest[name][:8]})"
                    for own, digest in ((self.model, self.recipe), (model, recipe))
                )
                return f"the model was {before} and is now {now}"
            return f"{name} was {json.dumps(self.recipe.get(name))} and is now {json.dumps(recipe[name])}"

        return [told(name) for name in recipe if recipe[name] != self.recipe.get(name)]


def damaged(location: str, cause: object) -> JobError:
    return JobError(
        f"the job's state is damaged at {shown(location)} ({cause}); pass --restart to start over"
    )


def read_record(folder: str) -> Record | None:
    location = f"{folder}/job.json"
    try:
        fields = json.loads(read_bytes(location))
        if fields.pop("format") == FORMAT and fields.pop("version") <= VERSION:
            return Record(**fields)
    except MissingError:
        return None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise damaged(location, error) from error
    raise JobError(
        f"{shown(location)} was written by a newer hogpose; upgrade, or pass --restart to start over"
    )
