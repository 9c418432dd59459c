// Short tones. Somebody whose head is turned cannot see the screen, so each prompt has its own.

const NOTE_S = 0.11;
const VOLUME = 0.25;
// The pitches of each sound, in hertz.
const NOTES = {
  badge: [1319],
  show_palm_or_face: [659],
  show_palm: [659],
  look_ahead: [659],
  fist: [392],
  one_finger: [880],
  two_fingers: [880, 880],
  turn_left: [523, 392],
  turn_right: [392, 523],
  look_up: [659, 988],
  look_down: [659, 330],
  step_back: [440, 440],
  granted: [523, 659, 784, 1047],
  denied: [294, 233, 196],
};

const audio = new AudioContext();
// A browser keeps the sound off until the page is touched or typed on.
for (const type of ["click", "keydown", "visibilitychange"]) {
  document.addEventListener(type, () => audio.resume().catch(() => {}));
}

export const isSoundBlocked = () => audio.state !== "running";

export function onSoundChange(listener) {
  audio.onstatechange = listener;
}

export function play(sound) {
  if (isSoundBlocked()) return; // otherwise all the notes would be played later, at once
  (NOTES[sound] ?? NOTES.show_palm).forEach((frequency, position) => {
    const start = audio.currentTime + position * NOTE_S;
    const [tone, gain] = [new OscillatorNode(audio, { frequency, type: "triangle" }), new GainNode(audio, { gain: 0 })];
    gain.gain.setValueAtTime(0, start).linearRampToValueAtTime(VOLUME, start + 0.01).exponentialRampToValueAtTime(0.001, start + 2 * NOTE_S);
    tone.connect(gain).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 2 * NOTE_S);
  });
}
