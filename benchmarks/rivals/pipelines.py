"""The peers' ways from an image to faces with poses, each on one thread. This runs in their environment.

A pipeline takes an RGB image, or a grey one if it says so, and perhaps a box. It returns rows of x, y, w, h
and the nine entries of a rotation, with x right, y up and z toward the camera.
"""

import cv2
import numpy as np

_FLIP = np.array([1, -1, -1])

_LOOP = """
node { calculator: "ImagePropertiesCalculator" input_stream: "IMAGE:image" output_stream: "SIZE:size" }
node { calculator: "BeginLoopDetectionCalculator" input_stream: "ITERABLE:detections"
       input_stream: "CLONE:0:size" input_stream: "CLONE:1:image" output_stream: "ITEM:detection"
       output_stream: "CLONE:0:own_size" output_stream: "CLONE:1:own_image" output_stream: "BATCH_END:end" }
node { calculator: "FaceDetectionFrontDetectionToRoi" input_stream: "DETECTION:detection"
       input_stream: "IMAGE_SIZE:own_size" output_stream: "ROI:roi" }
node { calculator: "FaceLandmarkCpu" input_stream: "IMAGE:own_image" input_stream: "ROI:roi"
       output_stream: "LANDMARKS:mesh" }
node { calculator: "EndLoopNormalizedLandmarkListVectorCalculator" input_stream: "ITEM:mesh"
       input_stream: "BATCH_END:end" output_stream: "ITERABLE:meshes" }
"""
_MESH_RIGHT, _MESH_LEFT = [33, 133, 61, 234, 93, 70], [263, 362, 291, 454, 323, 300]
_MESH_TOP, _MESH_BOTTOM, _MESH_NOSE = [10, 109, 338, 9], [152, 148, 377, 17], [1]

_POINTS = [17, 21, 22, 26, 36, 39, 42, 45, 27, 30, 31, 35, 48, 54, 8, 0, 16]
_HEAD = np.column_stack(
    [
        [-58, -12, 12, 58, -45, -18, 18, 45, 0, 0, -13, 13, -25, 25, 0, -74, 74],
        [47, 52, 52, 47, 29, 27, 27, 29, 31, -4, -18, -18, -42, -42, -82, 34, 34],
        [82, 111, 111, 82, 88, 94, 94, 88, 109, 131, 108, 108, 99, 99, 99, 39, 39],
    ]
)
"""Those of the 68 landmarks on the average head, in millimetres."""
_UNPROJECT = np.linalg.pinv(_HEAD - _HEAD.mean(axis=0))


def _rotation(right, up):
    left, _, axes = np.linalg.svd(np.array([right / np.linalg.norm(right), up / np.linalg.norm(up)]), False)
    right, up = left @ axes
    return np.array([right, up, np.cross(right, up)])


def _row(points, rotation):
    return [*points.min(axis=0)[:2], *np.ptp(points, axis=0)[:2], *rotation.ravel()]


def _graph(nodes, inputs, output):
    from google.protobuf import text_format
    from mediapipe.framework.calculator_pb2 import CalculatorGraphConfig
    from mediapipe.python.solution_base import SolutionBase

    streams = "".join(f'input_stream: "{name}" ' for name in inputs)
    text = f'{streams} output_stream: "{output}" num_threads: 1 {nodes}'
    return SolutionBase(graph_config=text_format.Parse(text, CalculatorGraphConfig()), outputs=[output])


def _from_mesh(mesh, image):
    """Only the landmarks that are needed are read, since reading all 468 in Python takes long."""
    size = np.array([image.shape[1], image.shape[0], image.shape[1]])
    groups = [
        np.array([(own.x, own.y, own.z) for own in map(mesh.landmark.__getitem__, group)]) * size
        for group in (_MESH_RIGHT, _MESH_LEFT, _MESH_TOP, _MESH_BOTTOM, _MESH_NOSE)
    ]
    right, left, top, bottom, _ = (own.mean(axis=0) * _FLIP for own in groups)
    return _row(np.vstack(groups), _rotation(left - right, top - bottom).T)


def mediapipe(reach):
    detector = f'node {{ calculator: "FaceDetection{reach}RangeCpu" input_stream: "IMAGE:image"'
    graph = _graph(f'{detector} output_stream: "DETECTIONS:detections" }} {_LOOP}', ["image"], "meshes")
    return lambda image, box: [_from_mesh(mesh, image) for mesh in graph.process(image).meshes or ()]


def face_mesh():
    from mediapipe.framework.formats.rect_pb2 import NormalizedRect

    node = 'calculator: "FaceLandmarkCpu" input_stream: "IMAGE:image" input_stream: "ROI:roi"'
    graph = _graph(f'node {{ {node} output_stream: "LANDMARKS:mesh" }}', ["image", "roi"], "mesh")

    def measure(image, box):
        (height, width), (x, y, w, h), side = image.shape[:2], box, 1.5 * max(box[2:])
        roi = NormalizedRect(
            x_center=(x + w / 2) / width,
            y_center=(y + h / 2) / height,
            width=side / width,
            height=side / height,
        )
        mesh = graph.process({"image": image, "roi": roi}).mesh
        return [_from_mesh(mesh, image)] if mesh else []

    return measure


def dlib_pipeline():
    """Without upsampling, its fastest way, the detector finds faces from about 80 pixels."""
    import dlib
    import face_recognition_models

    detect = dlib.get_frontal_face_detector()
    landmarks = dlib.shape_predictor(face_recognition_models.pose_predictor_model_location())

    def measure(image, box):
        shapes = (landmarks(image, own) for own in detect(image, 0))
        faces = (
            np.array([(own.part(index).x, own.part(index).y) for index in _POINTS], float) for own in shapes
        )
        return [_row(points, _rotation(*(_UNPROJECT @ (points * _FLIP[:2])).T)) for points in faces]

    measure.grey = True
    return measure


def onnx_pose(path):
    """A network from an RGB square, normalised as for ImageNet, to 6DRepNet's rotation matrix."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    (port,) = session.get_inputs()
    size = port.shape[-1] if isinstance(port.shape[-1], int) else 224

    def measure(image, box):
        (x, y, w, h), zoom = box, size / (1.4 * max(box[2:]))
        warp = np.array([[zoom, 0, size / 2 - zoom * (x + w / 2)], [0, zoom, size / 2 - zoom * (y + h / 2)]])
        crop = (cv2.warpAffine(image, warp, (size, size)) / np.float32(255) - [0.485, 0.456, 0.406]) / [
            0.229,
            0.224,
            0.225,
        ]
        matrix = session.run(None, {port.name: crop.astype(np.float32).transpose(2, 0, 1)[None]})[0].reshape(
            3, 3
        )
        # It is Rz Ry Rx of the angles of which ours, in AFLW2000's order, is the inverse.
        return [[*box, *matrix.T.ravel()]]

    return measure


def yunet(path, pose_path):
    """Without a pose network it only finds boxes."""
    detector, pose = cv2.FaceDetectorYN.create(path, "", (320, 320), 0.6), pose_path and onnx_pose(pose_path)

    def measure(image, box):
        detector.setInputSize(image.shape[1::-1])
        found = detector.detect(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1]
        boxes = [] if found is None else found[:, :4].tolist()
        return [pose(image, own)[0] if pose else [*own, *[np.nan] * 9] for own in boxes]

    return measure
