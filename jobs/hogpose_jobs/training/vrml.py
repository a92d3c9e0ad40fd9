"""The textured meshes of a VRML 2.0 file, such as BU-3DFE's scans. No maintained library reads them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from hogpose_kernels.devices import HostArray

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|#[^\n\r]*')
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[][{}]|(?P<numbers>[-+.\d][-+.\deE,\s]*(?![A-Za-z_]))|[^\s,[\]{}"]+')


@dataclass(frozen=True)
class Mesh:
    vertices: HostArray
    triangles: HostArray
    texture: str | None = None
    """The name of its image."""
    places: HostArray | None = None
    """`(vertices, 2)` in that image, from 0 to 1, upward."""
    colours: HostArray | None = None


class _Parser:
    """A node becomes a dictionary of its fields, with its type under the empty name."""

    def __init__(self, text: str) -> None:
        found = _TOKEN.finditer(_STRING_OR_COMMENT.sub(r"\1", text))
        self._tokens = [
            np.array(own[0].replace(",", " ").split(), float) if own["numbers"] else own[0] for own in found
        ][::-1]
        self._named: dict[str, Any] = {}

    def _next_is(self, *words: str) -> bool:
        return bool(self._tokens) and isinstance(self._tokens[-1], str) and self._tokens[-1] in words

    def values(self) -> list[Any]:
        values = []
        while self._tokens and not self._next_is("]"):
            values.append(self._value())
        return values

    def _value(self) -> Any:
        token = self._tokens.pop()
        if not isinstance(token, str):
            return token
        if token == "[":
            values = self.values()
            self._tokens.pop()
            return values[0] if len(values) == 1 and isinstance(values[0], np.ndarray) else values
        if token in ("DEF", "USE"):
            name = str(self._tokens.pop())
            if token == "DEF":
                self._named[name] = self._value()
            return self._named[name]
        if not self._next_is("{"):
            return token.strip('"')
        self._tokens.pop()
        node = {"": token}
        while not self._next_is("}"):
            field = str(self._tokens.pop())
            node[field] = self._value()
        self._tokens.pop()
        return node


def _fans(indices: HostArray) -> HostArray:
    """Return the positions `(triangles, 3)` in a list of polygons, each of which ends at a −1."""
    ends = np.append(True, indices < 0)[:-1]
    first = np.maximum.accumulate(np.where(ends, np.arange(len(indices)), 0))
    last = np.flatnonzero((indices >= 0) & (np.arange(len(indices)) - first >= 2))
    return np.column_stack([first[last], last - 1, last])


def _mesh(shape: dict[str, Any], transform: HostArray) -> Mesh:
    geometry, texture = shape["geometry"], (shape.get("appearance") or {}).get("texture") or {}
    points = geometry["coord"]["point"].reshape(-1, 3) @ transform[:3, :3].T + transform[:3, 3]
    corners, textured = geometry["coordIndex"].astype(np.int64), "url" in texture and "texCoord" in geometry
    own = geometry.get("texCoordIndex" if textured else "colorIndex", [])
    # A point that has two places in the texture becomes two vertices.
    pairs = np.column_stack([corners, (own if len(own) else corners)[: len(corners)].astype(np.int64)])[
        _fans(corners)
    ]
    used, triangles = np.unique(pairs.reshape(-1, 2), axis=0, return_inverse=True)
    mesh = points[used[:, 0]], triangles.reshape(-1, 3)
    if textured:
        url = texture["url"]
        return Mesh(
            *mesh,
            url if isinstance(url, str) else url[0],
            geometry["texCoord"]["point"].reshape(-1, 2)[used[:, 1]],
        )
    coloured = "color" in geometry and geometry.get("colorPerVertex") != "FALSE"
    return Mesh(
        *mesh, colours=geometry["color"]["color"].reshape(-1, 3)[used[:, 1]] * 255 if coloured else None
    )


def _meshes(node: Any, transform: HostArray) -> Iterator[Mesh]:
    if isinstance(node, list):
        for child in node:
            yield from _meshes(child, transform)
    elif isinstance(node, dict) and node[""] == "Shape":
        if isinstance(geometry := node.get("geometry"), dict) and geometry[""] == "IndexedFaceSet":
            yield _mesh(node, transform)
    elif isinstance(node, dict):
        *axis, angle = node.get("rotation", (0, 0, 1, 0))
        own, centre = np.eye(4), node.get("center", np.zeros(3))
        turn = Rotation.from_rotvec(np.divide(axis, np.linalg.norm(axis) or 1) * angle)
        own[:3, :3] = turn.as_matrix() * node.get("scale", 1)
        own[:3, 3] = node.get("translation", 0) + centre - own[:3, :3] @ centre
        yield from _meshes(node.get("children"), transform @ own)


def read_vrml(text: str) -> list[Mesh]:
    if not text.startswith("#VRML V2.0"):
        raise ValueError("it does not start with #VRML V2.0")
    try:
        return list(_meshes(_Parser(text).values(), np.eye(4)))
    except (AttributeError, IndexError, KeyError, RecursionError, TypeError) as error:
        raise ValueError(f"it is cut off, or lacks a part of its mesh ({error!r})") from error
