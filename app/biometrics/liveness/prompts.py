"""What a door asks somebody to do, and why a check fails."""

from enum import StrEnum

from app.biometrics.region import Modality


class Prompt(StrEnum):
    SHOW_PALM_OR_FACE = "show_palm_or_face"
    STEP_BACK = "step_back"
    SHOW_PALM = "show_palm"
    FIST = "fist"
    ONE_FINGER = "one_finger"
    TWO_FINGERS = "two_fingers"
    LOOK_AHEAD = "look_ahead"
    TURN_LEFT = "turn_left"  # the person's own left
    TURN_RIGHT = "turn_right"
    LOOK_UP = "look_up"
    LOOK_DOWN = "look_down"


class Failure(StrEnum):
    WRONG_MOVEMENT = "wrong_movement"
    NO_MOVEMENT = "no_movement"  # the prompt was not followed in time
    TOO_ABRUPT = "too_abrupt"  # one pose replaced another, with nothing between them
    JUMP = "jump"
    GAP = "gap"
    SECOND_SUBJECT = "second_subject"
    ABANDONED = "abandoned"  # a face was asked to move, and somebody else's palm was shown


RESTING = {Modality.PALM: Prompt.SHOW_PALM, Modality.PERIOCULAR: Prompt.LOOK_AHEAD}
MOVEMENTS = {
    Modality.PALM: (Prompt.FIST, Prompt.ONE_FINGER, Prompt.TWO_FINGERS),
    Modality.PERIOCULAR: (Prompt.TURN_LEFT, Prompt.TURN_RIGHT, Prompt.LOOK_UP, Prompt.LOOK_DOWN),
}
