"""The parameters of the liveness check. They change no template and no score, so no version."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CaptureParameters:
    steady_frames: int = 3  # usable frames in a row, before anything is asked or decided
    # Over those frames. Somebody who is still walking up is not asked yet.
    max_growth: float = 0.08  # the logarithm of the change in size
    max_shift: float = 0.6  # in sizes
    max_unusable_frames: int = 3  # in a row; then the usable ones are forgotten
    kept_frames: int = 2  # before the movements, and again after them
    max_region_offset: float = 0.6  # in sizes, between the cut region and the followed subject
    overtime_s: float = 3.0  # for somebody who appears just before the attempt expires
    second_modality_s: float = 10.0


@dataclass(frozen=True)
class ChallengeParameters:
    min_odds: int = 12  # against a recording that ignores the prompts
    movement_s: float = 3.0  # then another is asked for instead
    resting_s: float = 5.0  # to show a usable palm or face again
    max_gap_s: float = 1.0  # between two frames that show the subject
    max_absent_frames: int = 2  # in a row, in which the subject is not found
    max_unlike_s: float = 1.5  # while it is there but looks different, as in a blink or a blur
    max_unlike_frames: int = 12
    max_growth: float = 0.25  # the logarithm of the change in size, from one frame to the next
    rival_size: float = 0.6  # a second hand or face that is smaller than this share is ignored
    abrupt_frames: int = 5  # a pose that was reached in one step is replaced after this many
    extra_prompts: int = 2  # in place of movements that were not made, or too quick to see


@dataclass(frozen=True)
class LikenessParameters:
    side_px: int = 64
    band_sigmas_px: tuple[float, float] = (0.7, 2.5)  # the detail that is compared
    contrast_sigma_px: float = 5.0
    contrast_floor: float = 4.0  # in squared grey levels, so that noise is not amplified
    half_axes: tuple[float, float] = (0.68, 0.85)  # of the compared ellipse, in half sides
    max_degree: int = 5  # of the bend along one axis
    max_shift_px: int = 12
    iterations: int = 5
    agreement_sigma_px: float = 4.0


@dataclass(frozen=True)
class HandParameters:
    """Lengths are in palm lengths, from the wrist to the middle knuckle."""

    length_per_width: float = 1.45  # a fist shortens the palm in the picture, but keeps its width
    window: float = 3.0  # holds the hand whether it is open or closed
    min_length_px: int = 50
    min_first_presence: float = 0.95  # real hands had 0.97 or more
    min_presence: float = 0.6  # while it is followed
    # A fingertip's distance from the wrist, over that of the finger's middle joint.
    raised: float = 1.15
    folded: float = 1.0
    hold_frames: int = 2  # a hand passes through other signs on its way
    max_shift: float = 0.6  # from one frame to the next
    rival_distance: float = 0.35  # of a second palm, from the nearest point of the hand
    wrist_view: float = 0.8
    palm_view: float = 0.9
    min_wrist_likeness: float = 0.5  # from one frame to the next
    max_colour_change: float = 0.18  # of the logarithm of one channel against another
    max_brightness_change: float = 0.5  # of the logarithm
    min_same_palm: float = 0.75  # the likeness of different palms reached 0.71
    max_closed_likeness: float = 0.85  # folded fingers cover the palm; hidden ones do not
    max_folding_reach: float = 0.86  # of the open hand's
    max_folding_rate: float = 0.05  # the false-match rate of a folding palm, which is often blurred


@dataclass(frozen=True)
class HeadParameters:
    """Angles are in degrees, as the face mesh gives them. It understates a real turn."""

    min_mesh_logit: float = -12.0  # with a mask, the mesh has little confidence but is still right
    small_face: float = 0.2  # of the frame's longer side; it needs the long-range detector
    max_start_angle: float = 25.0
    min_yaw: float = 15.0  # from the first pose
    min_pitch: float = 9.0
    pitch_over_yaw: float = 1.2  # a turn also changes the mesh's pitch
    ahead: float = 10.0
    far_angle: float = 25.0  # curved prints stayed under it, and past it eyes compare badly
    hold_frames: int = 1
    max_shift: float = 1.9  # in eye spacings, from one frame to the next
    # A turn counts only if some frame shows a part of it, this far from both of its ends.
    min_part: float = 4.0
    min_part_share: float = 0.25  # of the whole turn
    max_step: float = 24.0  # from that frame on
    view: float = 2.6  # in eye spacings
    # The false-match rate of the eyes, from one frame to the next. Eyes that are turned far away
    # compare badly, so it is looser once the head itself has made a movement.
    max_step_rate: float = 0.03
    max_later_step_rate: float = 0.2
    # A turned head is not a bent copy of the first frame. A turned picture is.
    compared_share: float = 0.7
    max_likeness: float = 0.972
    max_slight_turn_likeness: float = 0.96  # a tightly curved print imitates that best


@dataclass(frozen=True)
class VisitParameters:
    hand_gone_s: float = 0.7
    face_gone_s: float = 2.0
    newcomer_rate: float = 0.1  # a false-match rate above this is somebody else
    newcomer_frames: int = 3


CAPTURE = CaptureParameters()
CHALLENGE = ChallengeParameters()
LIKENESS = LikenessParameters()
HAND = HandParameters()
HEAD = HeadParameters()
VISIT = VisitParameters()
