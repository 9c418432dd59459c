"""Why a photo cannot be used, in words that a door can show."""

from app.errors import LintelError

ADVICE = {
    "unreadable_image": "The file is not a complete JPEG, PNG, WebP, HEIC, AVIF, BMP or TIFF.",
    "too_many_pixels": "The photo has more than 120 megapixels. Send a smaller one.",
    "no_face": "No face was found. Look at the camera, with both eyes in view.",
    "no_eyes": "No eye was found in the ready-cut region. For a whole face, leave out `cropped`.",
    "whole_face_needed": "This site takes no ready-cut eyes. Send a face, without `cropped`.",
    "several_faces": "Two faces are about equally prominent. Step up to the camera alone.",
    "face_turned": "The head is turned too far. Look straight at the camera.",
    "eyes_hidden": "Dark lenses, glare or shadow hide the eyes. Lift sunglasses, or tilt the head.",
    "eyes_distorted": "The picture of the eyes is distorted. Check the camera and its lens.",
    "no_hand": "No hand was found. Show the whole open hand, from wrist to fingertips.",
    "no_palm": "The region shows no palm lines. Show a bare palm, and check the light and focus.",
    "palm_marked": "Ink or a pattern covers too much of the palm. Use the other hand, or wash it.",
    "not_cropped": "That is a whole hand, not a ready-cut palm. Leave out `cropped`.",
    "several_hands": "Two hands are about equally prominent. Show one hand.",
    "back_of_hand": "That is the back of the hand. Turn the palm towards the camera.",
    "hand_closed": "Fingers cover the palm. Open your hand.",
    "out_of_frame": "Part of the region is outside the photo. Move to the middle of the picture.",
    "too_small": "The region is too small in the photo. Move closer.",
    "too_blurry": "The photo is blurred. Hold still, and check the camera's focus.",
    "too_dark": "The photo is too dark. Add light.",
    "too_bright": "The photo is overexposed. Reduce the light or the exposure.",
    "too_noisy": "The photo is mostly noise. Add light, and check the camera.",
    "move_slowly": "That was too quick to see. Do it again, more slowly.",
}
NOBODY = ("no_hand", "no_face", "no_eyes")


class UnusablePhoto(LintelError):
    """Raised with one of the codes of `ADVICE`."""

    status = 422

    def __init__(self, code: str) -> None:
        super().__init__(code, ADVICE[code])
