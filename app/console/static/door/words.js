// Everything that the door page says. Visitors never see the API's own text.

export const PROMPTS = {
  show_badge: "Show your badge",
  show_palm_or_face: "Show your palm or face",
  show_palm: "Show your open palm",
  fist: "Make a fist",
  one_finger: "Hold up one finger",
  two_fingers: "Hold up two fingers",
  look_ahead: "Look at the camera",
  turn_left: "Turn your head left",
  turn_right: "Turn your head right",
  look_up: "Look up",
  look_down: "Look down",
  step_back: "Please step back",
};

export const ADVICE = {
  no_face: "Keep your face in view",
  no_eyes: "Keep both eyes in view",
  several_faces: "One person at a time",
  face_turned: "Look straight ahead",
  eyes_hidden: "Take off sunglasses, or tilt your head",
  no_hand: "Keep your whole hand in view",
  no_palm: "Show a bare palm",
  palm_marked: "Try your other hand",
  several_hands: "One hand only",
  back_of_hand: "Turn your palm to the camera",
  hand_closed: "Open your hand",
  out_of_frame: "Move to the middle",
  too_small: "Come closer",
  too_blurry: "Hold still",
  too_dark: "Move into the light",
  too_noisy: "Move into the light",
  too_bright: "Move out of the bright light",
  move_slowly: "Move more slowly",
};

const NOT_RECOGNISED = "Not recognised";
export const REFUSALS = {
  no_match: NOT_RECOGNISED,
  ambiguous: NOT_RECOGNISED,
  replayed_photo: NOT_RECOGNISED,
  liveness_failed: "Stay in view, and follow the pictures",
  not_yet_valid: "Your access has not started yet",
  expired: "Your access has ended",
  no_access: "You have no access here",
  outside_hours: "You have no access at this time",
};

/** Each is a title and a line below it. */
export const NOTICES = {
  starting: ["One moment", ""],
  busy: ["One moment", "The system is busy"],
  server: ["Out of service", "No connection. Trying again…"],
  camera: ["Out of service", "The camera is not working. Trying again…"],
  camera_blocked: ["Out of service", "Allow the camera in this browser's settings"],
  insecure: ["Out of service", "The camera works only over HTTPS"],
  cropped: ["Out of service", "This door is set up for another kind of reader"],
};

export const WORDS = {
  product: "Lintel",
  granted: "Welcome",
  denied: "Access denied",
  otherPrompt: "Face the camera",
  otherAdvice: "Face the camera, and hold still",
  otherRefusal: "Please ask for help",
  tryAgain: "Try again",
  badgeWaiting: "Badge read. You are next.",
  badgeAgain: "If it is your turn, show your badge again",
  soundOff: "Touch for sound",
};

export const PAIRING = {
  title: "Pair this reader",
  code: "Pairing code",
  codeHint: "An admin gets it in the console, under Doors.",
  modality: "People will show their",
  modalities: { palm: "Palm", periocular: "Eyes", either: "Palm or eyes" },
  submit: "Pair",
  revoked: "This reader's key no longer works. Pair it again.",
  wrongCode: "That code is wrong, used or expired. Check it, or get a new one.",
  noServer: "The server cannot be reached. Check the network, and try again.",
  noCookies: "This browser did not keep the pairing. Allow cookies, and get a new code.",
};
