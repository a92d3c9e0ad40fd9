"""Reading users' scanned heads: OBJ, PLY, glTF and VRML."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from hogpose.rendering.raster import Surface
from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.folders import walk
from hogpose_jobs.inputs.photos import read_photo
from hogpose_jobs.training.vrml import Mesh, read_vrml
from hogpose_kernels.devices import HostArray

SUFFIXES = (".glb", ".gltf", ".obj", ".ply", ".wrl")
_LUMA = np.array([0.299, 0.587, 0.114])
_TEXTURE_PX = 768
"""About twice what a render shows of it. More would alias."""
_BU_3DFE_NAME = re.compile(r"[FM]\d{4}(?=_)")


def find_scans(path: Path) -> dict[Path, int]:
    """Return the scans at or under a path, each with its person's number."""
    files = [Path(location) for location, _ in walk(str(path))] if path.is_dir() else [path] * path.exists()
    scans = [file for file in files if file.suffix.lower() in SUFFIXES]
    people = [name[0] if (name := _BU_3DFE_NAME.match(scan.name)) else str(scan) for scan in scans]
    numbers = {person: number for number, person in enumerate(dict.fromkeys(people))}
    return {scan: numbers[person] for scan, person in zip(scans, people, strict=True)}


def _surface(mesh: Mesh, image: Image.Image | None) -> Surface:
    count = len(mesh.vertices)
    lookups, plain, texture = (
        np.zeros((count, 2, 3), np.float32),
        np.zeros(count),
        np.zeros((2, 2), np.float32),
    )
    if image is not None and mesh.places is not None:
        grey = image.convert("L")
        texture = np.asarray(grey.resize(np.clip(grey.size, 2, _TEXTURE_PX).tolist()), np.float32)
        u, v = (mesh.places - np.floor(np.median(mesh.places, axis=0))).T
        lookups[:, 0] = np.column_stack([u * texture.shape[1], (1 - v) * texture.shape[0], np.ones(count)])
    else:
        plain = np.full(count, 128.0) if mesh.colours is None else mesh.colours[:, :3] @ _LUMA
    if not np.isfinite(mesh.vertices).all() or not 0 <= mesh.triangles.min() <= mesh.triangles.max() < count:
        raise ValueError("its mesh is damaged")
    return Surface(mesh.vertices.astype(np.float32), mesh.triangles.astype(np.int32), texture, lookups, plain)


def _from_trimesh(geometry: Any) -> tuple[Mesh, Image.Image | None]:
    visual, shape = geometry.visual, (np.asarray(geometry.vertices), np.asarray(geometry.faces))
    if visual.kind == "texture":
        image = getattr(visual.material, "baseColorTexture", None) or getattr(visual.material, "image", None)
        colours: HostArray | None = visual.vertex_attributes.get("color")
        return Mesh(*shape, places=visual.uv, colours=colours), image
    return Mesh(*shape, colours=visual.vertex_colors if visual.defined else None), None


def _texture(scan: Path, url: str) -> Image.Image:
    """A name written on Windows may have another case, or a folder of the machine that made it."""
    named = PureWindowsPath(url)
    beside = (own for own in scan.parent.iterdir() if own.name.lower() == named.name.lower())
    if not (path := next(filter(Path.is_file, chain([scan.parent / named.as_posix()], beside)), None)):
        raise ValueError(f"its texture {url} is missing")
    return Image.fromarray(read_photo(path).pixels)


def read_scan(path: Path) -> list[Surface]:
    try:
        if path.suffix.lower() == ".wrl":
            # Whatever the encoding of its comments, the rest is ASCII.
            meshes = read_vrml(path.read_text(encoding="utf-8-sig", errors="surrogateescape"))
            parts = [(mesh, _texture(path, mesh.texture) if mesh.texture else None) for mesh in meshes]
        else:
            scene = trimesh.load_scene(path, process=False)
            parts = [_from_trimesh(own) for own in scene.dump() if isinstance(own, trimesh.Trimesh)]
        parts = [(mesh, image) for mesh, image in parts if len(mesh.triangles)]
        # Far from the origin, single precision would lose the face.
        surfaces = [
            _surface(replace(mesh, vertices=mesh.vertices - parts[0][0].vertices[0]), image)
            for mesh, image in parts
        ]
    except (IndexError, KeyError, OSError, TypeError, ValueError) as error:
        raise JobError(f"cannot read the scan {path}: {error}") from error
    if not surfaces:
        raise JobError(f"the scan {path} has no triangles")
    if not any(np.ptp(surface.texture) or np.ptp(surface.plain) for surface in surfaces):
        raise JobError(f"the scan {path} has no texture or colours; its image and material must be beside it")
    return surfaces
