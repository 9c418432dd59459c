// A badge reader acts as a keyboard: it types the number, and then Enter or Tab.

const MAX_KEY_GAP_MS = 2000; // after a longer pause, the keys so far were not part of this badge
const MAX_LENGTH = 200; // the API's limit

export function listenForBadges(onBadge, signal) {
  let [typed, lastKeyAt] = ["", 0];
  function onKey(event) {
    if (event.timeStamp - lastKeyAt > MAX_KEY_GAP_MS) typed = "";
    lastKeyAt = event.timeStamp;
    const isCharacter = event.key.length === 1 && !event.ctrlKey && !event.metaKey && (typed || event.key !== " ");
    const isEnd = typed && ["Enter", "Tab"].includes(event.key);
    if (!isCharacter && !isEnd) return;
    event.preventDefault(); // so that a badge cannot press a button
    if (isCharacter) typed += event.key;
    else {
      if (typed.length <= MAX_LENGTH) onBadge(typed.trim());
      typed = "";
    }
  }
  addEventListener("keydown", onKey, { signal });
}
