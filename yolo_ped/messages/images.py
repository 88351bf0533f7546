"""Image and CompressedImage to BGR pixels."""

import io
import warnings
from typing import Any

import cv2
import numpy as np
import PIL.Image

from yolo_ped.messages.message import BadMessage

MAX_PIXELS = 64_000_000
DEPTH_ENCODINGS = ("16uc1", "32fc1")
FILE_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"

# OpenCV names a Bayer pattern from its second row and column; ROS names it from the corner.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_LAYOUTS = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    **{f"bayer_{pattern}": (1, code) for pattern, code in _BAYER.items()},
}
_PACKED_YUV = {
    "yuv422": cv2.COLOR_YUV2BGR_UYVY,
    "uyvy": cv2.COLOR_YUV2BGR_UYVY,
    "yuv422_yuy2": cv2.COLOR_YUV2BGR_YUY2,
    "yuyv": cv2.COLOR_YUV2BGR_YUY2,
}
_PLANAR_YUV = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}

# Encoding: channels, bytes to a channel, and the conversion to BGR.
ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{8 * depth}": (n, depth, code) for name, (n, code) in _LAYOUTS.items() for depth in (1, 2)},
    **{name: (2, 1, code) for name, code in _PACKED_YUV.items()},
    **{name: (1, 1, code) for name, code in _PLANAR_YUV.items()},
    # What cv_bridge calls an OpenCV image that was published with no encoding.
    "8uc1": (1, 1, cv2.COLOR_GRAY2BGR),
    "8uc3": (3, 1, None),
    "8uc4": (4, 1, cv2.COLOR_BGRA2BGR),
}


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise BadMessage(f"a {width}x{height} image is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if width <= 0 or height <= 0:
        raise BadMessage(f"an empty image, {width}x{height}")


def is_depth(message: Any) -> bool:
    """Whether an Image or a CompressedImage says that it holds distances."""
    label = (message.encoding if hasattr(message, "encoding") else message.format).lower()
    return label.startswith(DEPTH_ENCODINGS) or "compresseddepth" in label


def read_image(message: Any) -> np.ndarray:
    """The pixels of an Image. For unpadded bgr8 they are a view of the message's own data."""
    width, height, step, encoding = message.width, message.height, message.step, message.encoding.lower()
    check_size(width, height)
    if is_depth(message):
        raise BadMessage(f"{message.encoding} is a depth image; use the colour or grey topic")
    if encoding not in ENCODINGS:
        raise BadMessage(f"unknown image encoding {message.encoding!r}; publish bgr8, rgb8 or mono8")
    channels, depth, code = ENCODINGS[encoding]
    planar = encoding in _PLANAR_YUV
    if (width % 2 and (planar or encoding in _PACKED_YUV)) or (height % 2 and planar):
        raise BadMessage(f"{encoding} cannot hold an image of the odd size {width}x{height}")
    rows, row_bytes = height * 3 // 2 if planar else height, width * channels * depth
    if step < row_bytes:
        raise BadMessage(f"step {step} is less than the {row_bytes} bytes of a {encoding} row of width {width}")
    data = np.frombuffer(message.data, np.uint8)
    if len(data) < rows * step:
        raise BadMessage(f"image data is shorter than its {rows} rows x step {step}")
    pixels = data[: rows * step].reshape(rows, step)[:, :row_bytes]
    if depth == 2:
        pixels = pixels[:, 0 if message.is_bigendian else 1 :: 2]
    pixels = np.ascontiguousarray(pixels).reshape(rows, width, channels)
    return pixels if code is None else cv2.cvtColor(pixels, code)


def read_compressed_image(message: Any) -> np.ndarray:
    """The pixels of a CompressedImage, whatever its `format` calls them."""
    data = memoryview(message.data).tobytes()
    if is_depth(message) and not data.startswith(JPEG_START):  # JPEG cannot hold depth, so that label is wrong
        raise BadMessage(f"{message.format!r} is a depth image; use the colour or grey topic")
    return decode_picture(data, upright=False)


def decode_picture(data: bytes, *, upright: bool) -> np.ndarray:
    """The pixels of an image file. `upright` turns a photo as its EXIF says, which would void a calibration."""
    file = io.BytesIO(data)
    try:
        # Pillow reads the header alone, so the size is known before OpenCV allocates anything.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            check_size(*PIL.Image.open(file, formats=FILE_FORMATS).size)
    except PIL.Image.DecompressionBombError:
        raise BadMessage(f"the image is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except (OSError, ValueError):
        raise BadMessage(f"a corrupt image, or none of {', '.join(FILE_FORMATS)}") from None
    flags = cv2.IMREAD_COLOR | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    # OpenCV can make up the rest of a JPEG that has lost its end. The header may hold a thumbnail's end.
    cut_off = data.startswith(JPEG_START) and data.rfind(JPEG_END, file.tell()) < 0
    bgr = None if cut_off else cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if bgr is None:
        raise BadMessage("a corrupt or cut-off image")
    return bgr
