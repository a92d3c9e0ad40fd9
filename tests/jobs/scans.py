"""A scan made from the demo photo, in each format."""

from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

_EYES, _NOSE = (266, 190), (266, 235)


def relief(portrait, depth=1.0):
    """Return a mask's vertices, triangles, places in the photo, and the photo."""
    y, x = np.mgrid[60:380:4, 140:390:4].astype(float)
    z = 130 * depth * np.sqrt((1 - ((x - _EYES[0]) / 135) ** 2 - ((y - 215) / 200) ** 2).clip(0))
    z += 35 * np.exp(-(((x - _NOSE[0]) / 18) ** 2) - ((y - _NOSE[1]) / 28) ** 2)
    corner = np.arange(x.size).reshape(x.shape)[:-1, :-1].ravel()[:, None]
    triangles = np.vstack(
        [corner + np.array([0, x.shape[1], 1]), corner + np.array([1, x.shape[1], x.shape[1] + 1])]
    )
    places = np.column_stack([x.ravel() / portrait.shape[1], 1 - y.ravel() / portrait.shape[0]])
    return np.column_stack([x.ravel(), -y.ravel(), z.ravel()]), triangles, places, Image.fromarray(portrait)


def _listed(rows):
    return ",\n".join(" ".join(f"{value:g}" for value in row) for row in rows)


def write_scan(path, vertices, triangles, places, image):
    path = Path(path)
    if path.suffix == ".wrl":
        image.save(path.with_suffix(".bmp"))
        corners, flipped = (
            np.pad(own, ((0, 0), (0, 1)), constant_values=-1)
            for own in (triangles, len(places) - 1 - triangles)
        )
        path.write_text(
            f"""#VRML V2.0 utf8
            DEF 3dMD_Scan Transform {{ translation 1 2 3 children [ Shape {{  # a comment with {{ and "
              appearance Appearance {{ texture ImageTexture {{ url "{path.stem}.bmp" repeatS FALSE }} }}
              geometry IndexedFaceSet {{ ccw TRUE coord Coordinate {{ point [ {_listed(vertices)} ] }}
                texCoord TextureCoordinate {{ point [ {_listed(places[::-1])} ] }}
                coordIndex [ {_listed(corners)} ] texCoordIndex [ {_listed(flipped)} ] }} }} ] }}"""
        )
        return
    visual = trimesh.visual.TextureVisuals(places, image=image)
    mesh = trimesh.Trimesh(
        vertices, triangles, visual=visual.to_color() if path.suffix == ".ply" else visual, process=False
    )
    mesh.export(path)
