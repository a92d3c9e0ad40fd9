"""The picture files of a job: their names, and which to write for a photo."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO
from itertools import count

from PIL import Image

from hogpose.geometry.tokens import MAX_YAW, MIN_WIDTH
from hogpose.models.model import BOX, EYES, Table, stacked
from hogpose_jobs.inputs.fetching import Failure, Request, decode, fetch
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.storage.locations import is_url, shown
from hogpose_jobs.storage.reading import find, open_file
from hogpose_jobs.storage.retries import StorageError
from hogpose_jobs.storage.writing import remove, write_bytes
from hogpose_kernels.devices import HostArray

_OUR_NAMES = re.compile(r".+\.(overlay|face|token)\d*\.jpg")


def save_jpeg(
    image: HostArray, location: str, colour_profile: bytes | None = None, comment: str = ""
) -> None:
    file = BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=92, icc_profile=colour_profile, comment=comment)
    write_bytes(location, file.getvalue(), durable=False)


def _mark_of(location: str) -> str | None:
    """Return a picture's mark: empty for a file that is not ours, and None where there is no file."""
    if not (facts := find(location)):
        return None
    try:
        with Image.open(open_file(location, facts.size), formats=["JPEG"]) as picture:
            return picture.info.get("comment", b"").decode(errors="replace")
    except OSError:
        return ""


@dataclass(frozen=True)
class PictureFolders:
    """Where pictures go. They keep their photo's whole name and add to it, so none can replace a photo."""

    folders: dict[str, str]
    """By kind: `overlay`, `face` or `token`."""
    token_width: int = MIN_WIDTH
    roots: tuple[str, ...] = ("",)
    """A picture's name leaves out the first of these that its photo's location starts with."""

    def holds(self, location: str) -> bool:
        """Say whether a file is a picture from an earlier run of the same job."""
        name = self.folders and _OUR_NAMES.fullmatch(location)
        return bool(
            name and name[1] in self.folders and location.startswith(os.path.join(self.folders[name[1]], ""))
        )

    def write_all(self, photos: Sequence[tuple[Request, Table]]) -> Iterator[Failure | None]:
        for request, faces in photos:
            try:
                yield self._write(request, faces)
            except StorageError as error:
                yield Failure(str(error))

    def _name(self, photo: Input) -> str:
        frame = "" if photo.frame is None else f"{photo.frame:06}"
        source = shown(photo.source) if is_url(photo.source) else photo.source
        root = next(root for root in self.roots if shown(source).startswith(root))
        steps = [*source.split("/")[root.count("/") :], *(frame or photo.member or "").split("/")]
        # An archive may name a member outside itself.
        return "/".join(step for step in steps if step not in ("", ".", ".."))

    def _write(self, request: Request, faces: Table) -> Failure | None:
        """Replace one photo's pictures."""
        # Without faces only an overlay is drawn, and decoding again would be the dearest step.
        needed = len(faces["face"]) or "overlay" in self.folders
        photo = decode(request, fetch(request, "RGB"), None, "RGB") if needed else None
        if isinstance(photo, Failure):
            return photo
        # A picture carries a mark of its photo's path, so that a photo of the same name cannot replace it.
        first = request.inputs[0]
        mark = sha256(os.fsencode(first.source + (first.member or ""))).hexdigest()[:8]
        for kind, folder in self.folders.items():
            stem, label = f"{folder}/{self._name(first)}", "" if kind == "overlay" else "0"
            if _mark_of(f"{stem}.{kind}{label}.jpg") not in (None, mark):
                stem = f"{stem}.{mark}"
            for number in count():
                if _mark_of(earlier := f"{stem}.{kind}{number}.jpg") == mark:
                    remove(earlier)
                elif number >= len(faces["face"]):
                    break
            for label, picture in self._pictures(kind, photo.pixels, faces).items() if photo else ():
                save_jpeg(picture, f"{stem}.{kind}{label}.jpg", photo and photo.colour_profile, mark)
        return None

    def _pictures(self, kind: str, image: HostArray, faces: Table) -> dict[str, HostArray]:
        from hogpose_jobs.outputs.drawing import cut_face, cut_token, draw_faces  # Only decoders need OpenCV.

        if kind == "overlay":
            return {"": draw_faces(image, faces)}
        if kind == "face":
            return {str(face): cut_face(image, box) for face, box in enumerate(stacked(faces, BOX))}
        return {
            str(face): cut_token(image, eyes.reshape(2, 2), self.token_width)
            for face, (eyes, yaw) in enumerate(zip(stacked(faces, EYES), faces["yaw"], strict=True))
            if not abs(yaw) > MAX_YAW
        }
