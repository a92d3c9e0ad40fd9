"""One peer's turn: `run.py TASK.json` does the task, and prints its seconds and answers as JSON."""

import csv
import json
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pipelines

PIPELINES = {
    "MediaPipe": lambda task: pipelines.mediapipe("Full"),
    "MediaPipe, short range": lambda task: pipelines.mediapipe("Short"),
    "MediaPipe Face Mesh": lambda task: pipelines.face_mesh(),
    "dlib": lambda task: pipelines.dlib_pipeline(),
    "ONNX pose": lambda task: pipelines.onnx_pose(task["onnx_pose"]),
    "YuNet": lambda task: pipelines.yunet(task["yunet"], task["onnx_pose"]),
}


def _timed(function):
    function()
    started = time.perf_counter()
    answer = function()
    return {"seconds": time.perf_counter() - started, "answer": answer}


def files(task):
    """Write a table. The caller times the whole process."""
    measure = PIPELINES[task["peer"]](task)
    mode = cv2.IMREAD_GRAYSCALE if hasattr(measure, "grey") else cv2.IMREAD_COLOR_RGB
    with Path(task["table"]).open("w", newline="") as table:
        for number, path in enumerate(task["paths"]):
            if (image := cv2.imread(path, mode)) is not None:
                csv.writer(table).writerows([number, *row] for row in measure(image, None))


def boxes(task):
    measure, images = (
        PIPELINES[task["peer"]](task),
        [cv2.imread(own, cv2.IMREAD_COLOR_RGB) for own in task["paths"]],
    )
    faces = list(enumerate(zip(images, task["boxes"], strict=True)))
    return _timed(lambda: [[number, *map(float, row)] for number, face in faces for row in measure(*face)])


def hog(task):
    patches = np.load(task["patches"])
    if task["peer"] == "OpenCV":
        describe = cv2.HOGDescriptor((120, 120), (96, 96), (24, 24), (24, 24), 9).compute
    else:
        from skimage import feature

        def describe(patch):
            return feature.hog(patch, 9, (24, 24), (4, 4), "L2-Hys", transform_sqrt=True)

    result = _timed(lambda: [describe(patch) for patch in patches])
    np.save(task["descriptors"], result.pop("answer"))
    return result


def decode(task):
    from PIL import Image

    def pillow():
        with Image.open(task["path"]) as image:
            image.draft("L", (image.width // task["reduction"], image.height // task["reduction"]))
            image.load()

    flag = getattr(cv2, f"IMREAD_REDUCED_GRAYSCALE_{task['reduction']}", cv2.IMREAD_GRAYSCALE)
    ways = (pillow, lambda: cv2.imread(task["path"], flag).size)
    return {"seconds": min(_timed(way)["seconds"] for way in ways for _ in range(3))}


if __name__ == "__main__":
    cv2.setNumThreads(1)
    given = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    print(json.dumps({"files": files, "boxes": boxes, "hog": hog, "decode": decode}[given["task"]](given)))
