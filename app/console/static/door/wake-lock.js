// Keeping the screen on.

/** A browser releases the lock when the page is hidden, and Safari may want a touch first. */
export function keepScreenAwake() {
  let lock = null;
  async function acquire() {
    if (document.hidden || (lock && !lock.released)) return;
    lock = await navigator.wakeLock?.request("screen").catch(() => null);
  }
  for (const type of ["visibilitychange", "click", "keydown"]) document.addEventListener(type, acquire);
  acquire();
}
