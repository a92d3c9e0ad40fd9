"""The picture files of a job: their names, and which to write for a photo."""

import logging
import os
import re
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from hogpose.geometry.tokens import MAX_YAW, MIN_WIDTH
from hogpose.models.model import BOX, EYES, Table, stacked
from hogpose_jobs.inputs.photos import read_photo
from hogpose_jobs.outputs.drawing import cut_face, cut_token, draw_faces
from hogpose_kernels.devices import HostArray

_log = logging.getLogger(__name__)

_OUR_NAMES = re.compile(r".+\.(overlay|face|token)\d*\.jpg")


def save_jpeg(image: HostArray, path: Path, colour_profile: bytes | None = None, comment: str = "") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path, "JPEG", quality=92, icc_profile=colour_profile, comment=comment)


def _mark_of(path: Path) -> str | None:
    try:
        with Image.open(path) as picture:
            return picture.info.get("comment", b"").decode(errors="replace")
    except (FileNotFoundError, UnidentifiedImageError):
        return None


@dataclass(frozen=True)
class PictureFolders:
    """Where pictures go. They keep their photo's whole name and add to it, so none can replace a photo."""

    folders: dict[str, Path]
    """By kind: `overlay`, `face` or `token`."""
    token_width: int = MIN_WIDTH

    def holds(self, path: Path) -> bool:
        """Say whether a file is a picture from an earlier run of the same job."""
        name = _OUR_NAMES.fullmatch(path.name)
        return bool(name and name[1] in self.folders and path.is_relative_to(self.folders[name[1]]))

    def write(self, source: Path, root: Path, faces: Table) -> None:
        """Replace one photo's pictures, under the path that the photo has below `root`."""
        # Without faces only an overlay is drawn, and decoding again would be the dearest step.
        photo = read_photo(source, mode="RGB") if len(faces["face"]) or "overlay" in self.folders else None
        # A picture carries a mark of its photo's path, so that a photo of the same name cannot replace it.
        mark = sha256(os.fsencode(source)).hexdigest()[:8]
        for kind, folder in self.folders.items():
            stem, first = folder / source.relative_to(root), "" if kind == "overlay" else "0"
            if _mark_of(Path(f"{stem}.{kind}{first}.jpg")) not in (None, mark):
                stem = Path(f"{stem}.{mark}")
            for number in count():
                earlier = Path(f"{stem}.{kind}{number}.jpg")
                if _mark_of(earlier) == mark:
                    earlier.unlink()
                elif number >= len(faces["face"]):
                    break
            if photo:
                for label, picture in self._pictures(kind, source, photo.pixels, faces).items():
                    save_jpeg(picture, Path(f"{stem}.{kind}{label}.jpg"), photo.colour_profile, mark)

    def _pictures(self, kind: str, source: Path, image: HostArray, faces: Table) -> dict[str, HostArray]:
        if kind == "overlay":
            return {"": draw_faces(image, faces)}
        if kind == "face":
            return {str(face): cut_face(image, box) for face, box in enumerate(stacked(faces, BOX))}
        tokens = {}
        for face, (eyes, yaw) in enumerate(zip(stacked(faces, EYES), faces["yaw"], strict=True)):
            if abs(yaw) > MAX_YAW:
                _log.warning("no token for face %d of %s, which is turned by %.0f°", face, source, yaw)
            else:
                tokens[str(face)] = cut_token(image, eyes.reshape(2, 2), self.token_width)
        return tokens
