import io
import struct
import tracemalloc
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_ped.bags.wire import to_rosbags
from yolo_ped.messages.images import ENCODINGS, decode_picture, read_compressed_image, read_image
from yolo_ped.messages.message import COMPRESSED_IMAGE, IMAGE, BadMessage, Message

PATCHES = np.array([[(200, 40, 40), (40, 200, 40)], [(40, 40, 200), (60, 180, 220)]], np.uint8)
SCENE = PATCHES.repeat(16, axis=0).repeat(24, axis=1)


def image(data, encoding, width, height, step, big_endian=False):
    fields = {"width": width, "height": height, "step": step, "encoding": encoding, "is_bigendian": int(big_endian)}
    return to_rosbags(Message(IMAGE, {**fields, "data": np.frombuffer(bytes(data), np.uint8)}))


def compressed(data, label="jpeg"):
    return to_rosbags(Message(COMPRESSED_IMAGE, {"format": label, "data": np.frombuffer(bytes(data), np.uint8)}))


def encode(bgr, encoding):
    """Written from the encodings' definitions, without OpenCV."""
    height, width = bgr.shape[:2]
    plane = {"b": bgr[..., 0], "g": bgr[..., 1], "r": bgr[..., 2], "a": np.full((height, width), 255, np.uint8)}
    y, u, v = np.moveaxis(bgr @ [[0.098, 0.439, -0.071], [0.504, -0.291, -0.368], [0.257, -0.148, 0.439]], 2, 0)
    y, u, v = (np.rint(values).astype(np.uint8) for values in (y + 16, u[:, ::2] + 128, v[:, ::2] + 128))
    if encoding in ("nv12", "nv21"):
        rows = np.vstack([y, np.dstack((u, v) if encoding == "nv12" else (v, u))[::2].reshape(-1, width)])
    elif encoding in ("yuv422", "uyvy"):
        rows = np.dstack([u, y[:, ::2], v, y[:, 1::2]]).reshape(height, -1)
    elif encoding in ("yuv422_yuy2", "yuyv"):
        rows = np.dstack([y[:, ::2], u, y[:, 1::2], v]).reshape(height, -1)
    elif encoding.startswith("bayer"):
        rows = np.empty((height, width), np.uint8)
        for place, colour in enumerate(encoding[6:10]):
            rows[place // 2 :: 2, place % 2 :: 2] = plane[colour][place // 2 :: 2, place % 2 :: 2]
    else:
        rows = np.dstack([plane[colour] for colour in encoding.rstrip("816")]).reshape(height, -1)
    if encoding.endswith("16"):
        rows = rows.astype("<u2") * 256 + 7
    return image(rows.tobytes(), encoding, width, height, rows[0].nbytes)


LAYOUTS = ["rgb", "bgr", "rgba", "bgra", "bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg"]
YUV = ["nv12", "nv21", "yuv422", "uyvy", "yuv422_yuy2", "yuyv"]


@pytest.mark.parametrize("encoding", [f"{name}{bits}" for name in LAYOUTS for bits in (8, 16)] + YUV)
def test_every_encoding_gives_the_same_colours_in_the_same_places(encoding):
    bgr = read_image(encode(SCENE, encoding))
    assert bgr.shape == SCENE.shape
    inside = np.ix_([2, 13, 18, 29], [2, 21, 26, 45])  # Bayer blends two pixels at an edge
    np.testing.assert_allclose(bgr[inside], SCENE[inside], atol=2)


@pytest.mark.parametrize("encoding", ["rgb8", "bgra8", "mono8", "mono16", "bayer_rggb8", "bayer_gbrg8", "yuv422"])
def test_agrees_with_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge", exc_type=ImportError).CvBridge()
    channels, depth, _ = ENCODINGS[encoding]
    data = np.random.default_rng(0).bytes(8 * 6 * channels * depth)
    message = image(data, encoding, 8, 6, 8 * channels * depth)
    np.testing.assert_allclose(read_image(message), bridge.imgmsg_to_cv2(message, "bgr8"), atol=1)


@pytest.mark.parametrize(
    ("data", "encoding", "big_endian"),
    [(b"\x80", "mono8", False), (b"\0\x80", "mono16", False), (b"\x80\0", "mono16", True)],
)
def test_mono_is_grey(data, encoding, big_endian):
    assert read_image(image(data * 6, encoding, 3, 2, 3 * len(data), big_endian)).tolist() == [[[128] * 3] * 3] * 2


@pytest.mark.parametrize(("encoding", "width", "padding"), [("bgr8", 5, 1), ("nv12", 6, 10), ("rgb16", 5, 3)])
def test_padded_rows_equal_unpadded(encoding, width, padding):
    plain = encode(np.random.default_rng(0).integers(0, 256, (4, width, 3), np.uint8), encoding)
    rows = np.pad(plain.data.reshape(-1, plain.step), ((0, 0), (0, padding)), constant_values=99)
    padded = image(rows.tobytes(), encoding, width, 4, plain.step + padding)
    np.testing.assert_array_equal(read_image(padded), read_image(plain))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image(bytes(47), "bgr8", 4, 4, 12), "shorter"),
        (image(bytes(16), "nv12", 4, 4, 4), "shorter"),
        (image(bytes(48), "bgr8", 4, 4, 4), "step 4"),
        (image(bytes(32), "16UC1", 4, 4, 8), "depth"),
        (image(bytes(64), "32FC1", 4, 4, 16), "depth"),
        (image(bytes(48), "hsv8", 4, 4, 12), "unknown image encoding 'hsv8'"),
        (image(bytes(24), "yuyv", 3, 4, 6), "odd size"),
        (image(b"", "bgr8", 0, 0, 0), "empty"),
        (image(b"", "bgr8", 8001, 8000, 24003), "64 megapixels"),
    ],
)
def test_a_bad_image_names_its_cause(message, cause):
    with pytest.raises(BadMessage, match=cause):
        read_image(message)


@given(
    st.sampled_from(sorted(ENCODINGS)), st.integers(0, 6), st.integers(0, 6), st.integers(0, 50), st.integers(0, 400)
)
def test_any_layout_is_read_or_refused(encoding, width, height, step, size):
    try:
        bgr = read_image(image(bytes(size), encoding, width, height, step))
    except BadMessage:
        return
    assert (bgr.shape, bgr.dtype, bgr.flags.c_contiguous) == ((height, width, 3), np.uint8, True)


@pytest.mark.parametrize("label", ["", "jpg", "png", "rgb8; jpeg compressed bgr8", "h264"])
@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_compressed_is_decoded_by_content(suffix, label):
    bgr = read_compressed_image(compressed(cv2.imencode(suffix, SCENE)[1], label))
    np.testing.assert_allclose(bgr[8::16, 12::24], PATCHES, atol=4)


NOISE = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
JPEG, PNG = (cv2.imencode(suffix, NOISE)[1].tobytes() for suffix in (".jpg", ".png"))


@pytest.mark.parametrize(
    "data", [b"", b"not a picture", JPEG[:100], JPEG[:2000], JPEG[:2000] + bytes(5000), PNG[:-2000]], ids=len
)
def test_a_corrupt_picture_is_refused(data):
    with pytest.raises(BadMessage, match="corrupt"):
        read_compressed_image(compressed(data))


def test_a_jpeg_may_be_padded_to_the_size_of_the_drivers_buffer():
    assert read_compressed_image(compressed(JPEG + bytes(500))).shape == NOISE.shape


def test_compressed_depth_is_refused():
    with pytest.raises(BadMessage, match="depth"):
        read_compressed_image(compressed(bytes(12) + PNG, "16UC1; compressedDepth png"))


@pytest.mark.parametrize("side", [8001, 10_000, 60_000])
def test_a_huge_compressed_picture_is_refused_from_its_header(side):
    ihdr = b"IHDR" + struct.pack(">II", side, side) + PNG[24:29]
    png = PNG[:12] + ihdr + struct.pack(">I", zlib.crc32(ihdr)) + PNG[33:]
    size_at = JPEG.index(b"\xff\xc0") + 5
    jpeg = JPEG[:size_at] + struct.pack(">HH", side, side) + JPEG[size_at + 4 :]
    tracemalloc.start()
    for data in (png, jpeg):
        with pytest.raises(BadMessage, match="64 megapixels"):
            read_compressed_image(compressed(data))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_exif_turns_a_photo_but_not_a_camera_frame():
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    PIL.Image.fromarray(SCENE).save(file, "JPEG", exif=exif)
    assert decode_picture(file.getvalue(), upright=True).shape == (48, 32, 3)
    assert read_compressed_image(compressed(file.getvalue())).shape == (32, 48, 3)
