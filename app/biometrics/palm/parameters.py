"""The parameters of each palm stage, in the order in which a photo passes through them."""

import itertools
from dataclasses import dataclass

from app.biometrics.matching.parameters import SiteCalibrationParameters
from app.biometrics.parameters import QualityLimits


@dataclass(frozen=True)
class HandDetectionParameters:
    # MediaPipe's framing for its landmark network, relative to the palm's box and the hand's.
    palm_box_scale: float = 2.6
    palm_box_shift: float = 0.5
    hand_box_scale: float = 1.5
    close_up_zoom: float = 0.5  # the detector misses a hand that fills the picture
    # A quick pass at a lower resolution is enough if it finds one large palm and nothing else.
    quick_scale: float = 0.5
    quick_min_logit: float = -2.0
    quick_min_size: float = 0.2  # of the photo's longer side
    min_logit: float = -1.0  # low, because the landmark network checks each candidate
    min_presence: float = 0.6
    confident_palm_side: float = 0.75  # see `Hand.palm_shown`
    grey_photo_levels: int = 4  # a photo whose channels differ by no more is grey
    skin_tint: tuple[float, float, float] = (1.15, 0.92, 0.8)  # is applied to a grey photo


@dataclass(frozen=True)
class PalmRegionParameters:
    # The wrist, the thumb's root and the four knuckles of an average right hand. Each is x + iy in
    # sides of the palm's square, from its centre. Measured on COEP's repeated photos.
    average_hand: tuple[complex, ...] = (
        *(-0.07 + 0.78j, 0.42 + 0.59j),
        *(0.42 - 0.5j, 0.12 - 0.59j, -0.16 - 0.55j, -0.44 - 0.41j),
    )
    margin: float = 0.25  # of the side; stored around the square
    min_side_px: int = 64
    min_whole_hand_px: int = 200  # a smaller ready-cut picture is not searched for a whole hand
    min_palm_shown: float = 0.4  # on 11k Hands, 98% of backs are under 0.3, and of palms over 0.75
    # Tongji's training palms are all sharper than 0.58. A blur of 2 px takes them to about 0.44.
    quality: QualityLimits = QualityLimits(0.25, 0.45, 3.8, blank_refusal="no_palm")  # noqa: RUF009


@dataclass(frozen=True)
class FilterParameters:
    radial_spread: float = 0.55  # sigma over centre frequency; this gives two octaves
    angular_ratio: float = 1.5  # the step between orientations over the angular sigma


@dataclass(frozen=True)
class LineFeatureParameters:
    shading_sigma_px: float = 4.0
    wavelengths_px: tuple[float, ...] = (6.0, 10.0, 16.0, 26.0)
    # The wavelength of the line field. A shorter one separated Tongji's training palms better,
    # but did worse on badly cut palms.
    field_wavelength_index: int = 1
    whitening_fft_side: int = 48
    whitening_floor: float = 0.3  # of the mean power; weaker frequencies are mostly noise
    field_levels: int = 127  # a field is stored as int8


@dataclass(frozen=True)
class InkMaskParameters:
    shading_sigma_px: float = 5.0
    dark_level: float = 0.06  # added before the logarithm, to keep noise in black areas small
    # Rows: brightness, red against green, and blue against green. The gains suit `tanh`.
    opponent_colours: tuple[tuple[float, ...], ...] = ((1.2, 2.4, 0.4), (8, -8, 0), (0, -8, 8))
    faint_share: float = 1 / 3  # a point is left out if ink gives more of its line strength


@dataclass(frozen=True)
class InkRefusalParameters:
    strong_share: float = 2 / 3  # of a point's line strength
    # Shares of the palm. With more ink, many of Tongji's training palms missed their owners.
    max_faint_area: float = 0.6
    max_strong_area: float = 0.35
    max_not_palm: float = 0.75  # the network's probability that the picture is not a palm


@dataclass(frozen=True)
class RerankingParameters:
    quick_shortlist_size: int = 8  # templates that are aligned before the whole shortlist is
    # A badly cut palm is searched for again as if shifted by these numbers of histogram cells.
    view_shifts: tuple[tuple[int, ...], ...] = (
        *itertools.product((0, -1, 1), repeat=2),
        *((0, -2), (0, 2), (-2, 0), (2, 0)),
    )
    # Favourites are the nearest by vector. They are aligned in every pose, because faint lines
    # give a low coarse score.
    favourites: int = 2
    min_favourite_cosine: float = 0.28
    # A rival is aligned even if somebody else already matches.
    min_rival_cosine: float = 0.45
    min_rival_share: float = 0.7  # of the best cosine
    min_bare_share: float = 0.5  # the score of a palm with more ink is not scaled up further


@dataclass(frozen=True)
class AlignmentParameters:
    """The coarse search moves whole fields at half resolution. The fine one moves blocks."""

    coarse_poses: tuple[tuple[float, float], ...] = (  # degrees and scale
        *((0, 1.0), (-10, 1.0), (10, 1.0)),
        *((0, 0.88), (0, 1.14)),
    )
    coarse_reach: int = 8  # half-resolution points, which is 48 px
    coarse_fft_side: int = 32  # holds a half-resolution field and the reach
    min_coarse_to_bend: float = 0.2  # from here, bending seldom needs the fine search first
    min_coarse_to_refine: float = 0.15  # strangers rarely reach it
    finalists: int = 6  # the best few also get the fine search, unless a score is `confident`
    confident_score: float = 0.36
    certain_score: float = 0.45  # past every threshold, so no other pose is tried
    min_rival_score: float = 0.15  # a rival with less in one pose is dropped if another matches
    fine_reach: int = 4  # points
    fine_shifts: tuple[int, ...] = (-2, -1, 0, 1, 2)  # points
    fine_degrees: tuple[float, ...] = (-7, -3.5, 0, 3.5, 7)
    fine_scales: tuple[float, ...] = (0.93, 1.0, 1.07)
    block_slip_cost: float = 0.1  # for one point; a block's agreement is at most 1
    min_fine_to_bend: float = 0.2  # few strangers reach it, and every match does
    unbent_scale: float = 0.6  # puts strangers' coarse and fine scores on the final scale
    resampled_floor: float = 0.3  # a shorter resampled point is between lines, or off the palm


@dataclass(frozen=True)
class BendingParameters:
    """Chosen on Tongji's training palms. A cubic warp or a third round helps strangers equally."""

    rounds: int = 2
    reach: int = 2  # points that a block may move in one round
    move_cost: float = 0.03  # of agreement, for one point; it grows with the square
    softmax_sharpness: float = 15.0  # places a block between points
    stiffness: float = 0.02
    detail_floor: float = 0.15


@dataclass(frozen=True)
class PaperFilterParameters:
    scales: int = 4
    scale_step: float = 1.6


HAND_DETECTION = HandDetectionParameters()
PALM_REGION = PalmRegionParameters()
FILTERS = FilterParameters()
LINE_FEATURES = LineFeatureParameters()
INK_MASK = InkMaskParameters()
INK_REFUSAL = InkRefusalParameters()
RERANKING = RerankingParameters()
ALIGNMENT = AlignmentParameters()
BENDING = BendingParameters()
PAPER_FILTERS = PaperFilterParameters()
# Aligning every pair is slow, so fewer are used.
ALIGNED_SITE_CALIBRATION = SiteCalibrationParameters(max_people=200, references_per_person=1)
